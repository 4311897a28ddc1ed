//! The `.js` file: each message as a list of its fields, for the codec.

use protox::prost_reflect::{FieldDescriptor, Kind};

use super::names::{self, Scope};
use crate::Schema;

pub(super) fn write(schema: &Schema, scope: &Scope) -> String {
    let mut code = scope.imports("import", "message");
    for message in &scope.messages {
        let (full_name, hash) = (message.full_name(), schema.hash_of(message));
        let fields = list(names::fields(message).iter().map(|(name, field)| declaration(scope, name, field)));
        code += &scope.export(full_name, |export, name| {
            format!("{export}const {name} = $.message({full_name:?}, {hash:#010x}, () => {fields});\n")
        });
    }
    for enumeration in &scope.enums {
        let values = list(enumeration.values().map(|value| format!("[{:?}, {}]", value.name(), value.number())));
        code += &scope.export(enumeration.full_name(), |export, name| {
            format!("{export}const {name} = $.enumeration({values});\n")
        });
    }
    code
}

fn list(items: impl Iterator<Item = String>) -> String {
    let lines: String = items.map(|item| format!("\n  {item},")).collect();
    if lines.is_empty() { "[]".into() } else { format!("[{lines}\n]") }
}

fn declaration(scope: &Scope, name: &str, field: &FieldDescriptor) -> String {
    let shape = if let Some(key) = names::key_kind(field) {
        format!(", key: {}", type_of(scope, key))
    } else if field.is_list() {
        format!(", label: {:?}", if is_packed(field) { "packed" } else { "repeated" })
    } else if field.field_descriptor_proto().proto3_optional() {
        ", label: \"optional\"".into()
    } else {
        field.containing_oneof().map(|oneof| format!(", oneof: {:?}", oneof.name())).unwrap_or_default()
    };
    format!(
        "{{ number: {}, name: {name:?}, type: {}{shape} }}",
        field.number(),
        type_of(scope, names::value_kind(field))
    )
}

/// `FieldDescriptor::is_packed` is settled before protox has read the options, so it misses `[packed = false]`.
fn is_packed(field: &FieldDescriptor) -> bool {
    let is_number = !matches!(field.kind(), Kind::String | Kind::Bytes | Kind::Message(_));
    is_number && field.field_descriptor_proto().options.as_ref().and_then(|options| options.packed).unwrap_or(true)
}

fn type_of(scope: &Scope, kind: Kind) -> String {
    match kind {
        Kind::Message(message) => scope.reference(message.full_name()),
        Kind::Enum(_) => "\"int32\"".into(),
        // A scalar's Debug form is its name in a .proto.
        scalar => format!("\"{scalar:?}\""),
    }
}
