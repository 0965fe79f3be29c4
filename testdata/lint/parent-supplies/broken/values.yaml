template: shared
