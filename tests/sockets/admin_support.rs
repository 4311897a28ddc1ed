use serde_json::Value;
use sightgrid::Running;
pub use sightgrid_test_kit::http;

pub const ADMIN: &str = "server.admin = '127.0.0.1:0'\n";

pub fn call(server: &Running, request: &str, body: &str) -> (u16, String) {
    http(server.admin().unwrap(), request, "", body)
}

pub fn get(server: &Running, path: &str) -> Value {
    let (status, body) = call(server, &format!("GET {path}"), "");
    assert_eq!(status, 200, "{body}");
    serde_json::from_str(&body).unwrap()
}

pub fn post(server: &Running, path: &str, body: Value) {
    assert_eq!(call(server, &format!("POST {path}"), &body.to_string()), (200, "{}\n".into()));
}

pub fn id_of(server: &Running, name: &str) -> u64 {
    let all = get(server, "/api/zones/field/entities");
    all["entities"].as_array().unwrap().iter().find(|entity| entity["name"] == name).unwrap()["id"].as_u64().unwrap()
}

pub fn metric(server: &Running, name: &str) -> f64 {
    let (_, text) = call(server, "GET /metrics", "");
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("sightgrid_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}
