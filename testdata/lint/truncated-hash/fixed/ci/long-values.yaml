prefix: workers-for-the-nightly-batch-jobs-of-the-analytics-department-in-europe
