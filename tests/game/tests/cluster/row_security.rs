use std::{env, fs};

use crate::support::*;

#[test]
#[ignore = "needs the stores that ./test starts"]
fn only_the_tables_owner_sees_the_store_and_any_other_role_is_told_so() {
    let cluster = cluster();
    let mut database = cluster.database();
    let schema: String = database.query_one("SELECT current_schema()::text", &[]).unwrap().get(0);
    let (owner, public) = (format!("{schema}_owner"), format!("{schema}_public"));
    // Supabase grants its public roles every new table in this way.
    let roles = format!(
        "CREATE ROLE {owner} LOGIN PASSWORD 'pw'; CREATE ROLE {public} LOGIN PASSWORD 'pw'; \
        GRANT ALL ON SCHEMA {schema} TO {owner}, {public}; \
        ALTER DEFAULT PRIVILEGES FOR ROLE {owner} GRANT ALL ON TABLES TO {public}"
    );
    database.batch_execute(&roles).unwrap();
    let url = env::var("SIGHTGRID_TEST_POSTGRES").unwrap();
    let (superuser, _) = url.split_once('@').unwrap();
    let node_of = |role: &str| {
        let node = cluster.prepare(&role[schema.len() + 1..], &format!("{LONG_LEASE}{}", zones(&["a"])));
        let config = fs::read_to_string(node.config()).unwrap();
        fs::write(node.config(), config.replace(superuser, &format!("postgres://{role}:pw"))).unwrap();
        node
    };

    let mut server = node_of(&owner);
    server.start();
    player(&server, sign_up("ann"));
    log_in(server.tcp, sign_in("ann"));

    database.batch_execute(&format!("SET ROLE {public}")).unwrap();
    let tables =
        database.query("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()", &[]).unwrap();
    assert!(tables.len() >= 10);
    for table in tables.iter().map(|row| row.get::<_, String>(0)) {
        assert!(database.query(&format!("SELECT * FROM {table}"), &[]).unwrap().is_empty(), "{table}");
        let is_secured = database.query_one("SELECT row_security_active($1::text)", &[&table]).unwrap();
        assert!(is_secured.get::<_, bool>(0), "{table}");
    }

    let mut stranger = node_of(&public);
    assert_eq!(stranger.try_start().unwrap_err().code(), Some(1));
    assert!(stranger.log().contains(&format!("connect as their owner, {owner}")), "{}", stranger.log());
    database.batch_execute(&format!("RESET ROLE; GRANT {owner} TO {public}")).unwrap();
    stranger.start();
    log_in_patiently(stranger.tcp, &sign_in("ann"));
}
