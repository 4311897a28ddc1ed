version: v1
breaking:
  use: [FILE, WIRE]
  # No user's code is generated from these, so only their bytes must stay compatible.
  ignore_only:
    MESSAGE_NO_DELETE: [cluster.proto, recording.proto]
    FIELD_SAME_NAME: [cluster.proto, recording.proto]
    FIELD_SAME_JSON_NAME: [cluster.proto, recording.proto]
    FIELD_SAME_TYPE: [cluster.proto, recording.proto]
    FIELD_WIRE_COMPATIBLE_TYPE: [cluster.proto, recording.proto]
