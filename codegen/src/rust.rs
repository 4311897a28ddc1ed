//! Rust: prost's types, each made a `sightgrid::GameMessage`.

use std::{fs, path::Path};

use heck::ToUpperCamelCase;
use prost_build::{Config, Module};
use protox::prost_reflect::{FieldDescriptor, Kind, MessageDescriptor, prost_types::FileDescriptorSet};

use crate::{Error, Schema};

/// `sightgrid::include_protos!` has the same name.
const ENTRY: &str = "sightgrid_protos.rs";

pub(crate) fn generate(schema: &Schema, out: &Path) -> Result<(), Error> {
    let file = schema.files().map(|file| file.file_descriptor_proto().clone()).collect();
    let mut config = Config::new();
    // Ordered maps keep a game's behaviour the same from run to run.
    config.btree_map(["."]).prost_path("::sightgrid::prost").compile_well_known_types().disable_comments([".google"]);
    let modules = "sightgrid_modules.rs";
    let generated = config.out_dir(out).include_file(modules).compile_fds(FileDescriptorSet { file });
    generated.map_err(|error| Error::at(out, error))?;

    let mut code = format!("include!({modules:?});\n");
    let member =
        |message: MessageDescriptor| format!("({:#010x}, {:?}), ", schema.hash_of(&message), message.full_name());
    let family: String = schema.messages().map(member).collect();
    code += &format!("const SIGHTGRID_FAMILY: &[(u32, &str)] = &[{family}];\n");
    code += &format!("static SIGHTGRID_DESCRIPTORS: &[u8] = b\"{}\";\n", schema.descriptors().escape_ascii());
    code.extend(schema.messages().map(|message| implementation(schema, &message)));
    fs::write(out.join(ENTRY), code).map_err(|error| Error::at(out, error))
}

fn implementation(schema: &Schema, message: &MessageDescriptor) -> String {
    let arm = |field: FieldDescriptor| {
        Some(format!("({}, ::sightgrid::__private::Field::{}), ", field.number(), cost(&field)?))
    };
    format!(
        "impl ::sightgrid::GameMessage for {path} {{\n    \
            const NAME: &'static str = {name:?};\n    \
            const TYPE: u32 = {hash:#010x};\n    \
            const FAMILY: &'static [(u32, &'static str)] = SIGHTGRID_FAMILY;\n    \
            fn descriptors() -> &'static [u8] {{ SIGHTGRID_DESCRIPTORS }}\n    \
            fn allocating_fields() -> &'static [(u32, ::sightgrid::__private::Field)] {{\n        \
                const {{ &[{fields}] }}\n    \
            }}\n\
        }}\n",
        path = path(message),
        name = message.full_name(),
        hash = schema.hash_of(message),
        fields = message.fields().filter_map(arm).collect::<String>(),
    )
}

/// What decoding the field allocates beyond its own bytes, if anything.
fn cost(field: &FieldDescriptor) -> Option<String> {
    Some(match field.kind() {
        Kind::Message(entry) if field.is_map() => match entry.map_entry_value_field().kind() {
            Kind::Message(value) => format!("map_to::<{}>()", path(&value)),
            _ => "PLAIN_MAP".into(),
        },
        Kind::Message(item) if field.is_list() => format!("list_of::<{}>()", path(&item)),
        Kind::Message(inner) => format!("one::<{}>()", path(&inner)),
        Kind::String | Kind::Bytes if field.is_list() => "STRINGS".into(),
        _ if field.is_list() => "NUMBERS".into(),
        _ => return None,
    })
}

/// Where prost puts the type.
fn path(message: &MessageDescriptor) -> String {
    let scope = message.full_name().rsplit_once('.').map_or("", |(scope, _)| scope);
    let name = match message.name().to_upper_camel_case() {
        name if name == "Self" => name + "_",
        name if name.starts_with(char::is_numeric) => format!("_{name}"),
        name => name,
    };
    let module = Module::from_protobuf_package_name(scope);
    ["self"].into_iter().chain(module.parts()).chain([name.as_str()]).collect::<Vec<_>>().join("::")
}
