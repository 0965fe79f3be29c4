//! The proxy that the variables ask for, as Go reads them. An entry of `NO_PROXY` that means
//! nothing, such as `10.*`, matches nothing and is no error.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

pub fn for_server(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<Uri> {
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
    let (name, usual_port) = match server.scheme_str()? {
        "https" => ("HTTPS_PROXY", 443),
        _ => ("HTTP_PROXY", 80),
    };
    let proxy = either_case(name)?;
    let name = server.host()?.trim_matches(['[', ']']).to_lowercase();
    let host =
        Host { address: address(&name), name, port: server.port_u16().unwrap_or(usual_port) };
    let exempt = either_case("NO_PROXY").unwrap_or_default().to_lowercase();
    if host.is_local() || exempt.split(',').any(|entry| host.matches(entry.trim())) {
        return None;
    }
    if proxy.contains("://") { proxy } else { format!("http://{proxy}") }.parse().ok()
}

struct Host {
    name: String,
    address: Option<IpAddr>,
    port: u16,
}

impl Host {
    fn is_local(&self) -> bool {
        self.name == "localhost" || self.address.is_some_and(|address| address.is_loopback())
    }

    fn matches(&self, entry: &str) -> bool {
        if let Ok(network) = entry.parse::<IpNet>() {
            return self.address.is_some_and(|address| network.contains(&address));
        }
        let (name, port) = match entry.rsplit_once(':') {
            Some((name, port)) if address(entry).is_none() => (name.trim_matches(['[', ']']), port),
            _ => (entry, ""),
        };
        let domain = name.strip_prefix("*.").or_else(|| name.strip_prefix('.'));
        let is_under = |domain: &str| self.name.ends_with(&format!(".{domain}"));
        let is_named = match (self.address, domain) {
            (Some(_), _) => self.address == address(name),
            (None, Some(domain)) => is_under(domain),
            (None, None) => !name.is_empty() && (self.name == name || is_under(name)),
        };
        entry == "*" || is_named && (port.is_empty() || port == self.port.to_string())
    }
}

fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned());
        for_server(&server.parse().unwrap(), variable).map(|proxy| proxy.to_string())
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (host, exempt, not_exempt) in [
            (
                "10.1.2.3:6443",
                &["10.1.2.3", ",10.1.2.3,", "a b, 10.0.0.0/8 ", "10.*,10.1.2.3:6443", "x,*"][..],
                &["", ",", "10.*", "10.1.2.3:443", ".3", "11.0.0.0/8", "x 10.1.2.3"][..],
            ),
            (
                "Api.example.com",
                &["example.com", ".EXAMPLE.com", "*.example.com", "api.example.com:443"],
                &["ample.com", ".api.example.com", "*example.com", "example.com:80", ":443"],
            ),
            ("[fd00::1]:6443", &["fd00::1", "[fd00::1]:6443", "fd00::/8"], &["[fd00::1]:1", "::1"]),
            ("localhost", &[""], &[]),
            ("127.0.0.2", &[""], &[]),
        ] {
            let is_direct = |list: &&str| {
                let variables = [("HTTPS_PROXY", "http://p:1"), ("no_proxy", *list)];
                proxy(&format!("https://{host}"), &variables).is_none()
            };
            assert_eq!(exempt.iter().find(|list| !is_direct(list)), None, "{host}");
            assert_eq!(not_exempt.iter().find(|list| is_direct(list)), None, "{host}");
        }
    }

    #[test]
    fn each_scheme_has_its_variable_and_a_proxy_needs_no_scheme() {
        let variables = [("https_proxy", "secure:1"), ("HTTP_PROXY", "socks5://plain:2")];
        assert_eq!(proxy("https://a", &variables).unwrap(), "http://secure:1/");
        assert_eq!(proxy("http://a", &variables).unwrap(), "socks5://plain:2/");
    }
}
