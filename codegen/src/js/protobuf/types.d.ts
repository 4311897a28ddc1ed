/** What every decoded message has besides its fields. */
export interface Message {
  /** Fields that this version of the message does not declare, if any came. `encode` writes them back. */
  $unknown?: Uint8Array[];
}

/** What `encode` takes: any field may be left out, and a safe integer may stand for a bigint. */
export type Init<T> = T extends bigint
  ? bigint | number
  : T extends string | number | boolean | Uint8Array | undefined
    ? T
    : T extends (infer Item)[]
      ? readonly Init<Item>[]
      : T extends Map<infer Key, infer Value>
        ? ReadonlyMap<Init<Key>, Init<Value>>
        : { [Name in keyof T]?: Init<T[Name]> | Inherited<Name> | null | undefined };

/** An object that leaves out a field named `constructor` or `toString` still inherits one. */
type Inherited<Name> = Name extends keyof Object ? Object[Name] : never;

export interface MessageType<T> {
  /** The full name, such as `"game.v1.Score"`. */
  readonly typeName: string;
  /** How sightgrid knows the message on the wire. */
  readonly typeHash: number;
  /**
   * Throws a RangeError for bytes that are not this message. `maxObjects` bounds the memory that untrusted bytes can
   * claim: it counts nested messages, map entries, byte fields and unknown fields.
   */
  decode(bytes: Uint8Array | ArrayBuffer, limits?: { maxObjects?: number }): T;
  /** Throws a TypeError that names the field for a value that does not fit. */
  encode(message: Init<T>): Uint8Array;
}
