// biome-ignore lint/suspicious/noExplicitAny: data that the host has checked needs no cast to read
export type Json = any;

/** A JSON Schema. */
export type Schema = object;

type Flatten<T> = { [K in keyof T]: T[K] } & {};

type RequiredKeys<S> = S extends { required: readonly (infer K)[] }
  ? string extends K
    ? never
    : K
  : never;

type ObjectOf<S> = S extends { properties: infer P }
  ? Flatten<
      { -readonly [K in keyof P & RequiredKeys<S>]: FromSchema<P[K]> } & {
        -readonly [K in Exclude<keyof P, RequiredKeys<S>>]?: FromSchema<P[K]>;
      }
    >
  : Record<string, Json>;

type OfType<T, S> = T extends "string"
  ? string
  : T extends "number" | "integer"
    ? number
    : T extends "boolean"
      ? boolean
      : T extends "null"
        ? null
        : T extends "array"
          ? (S extends { items: infer I } ? FromSchema<I> : Json)[]
          : T extends "object"
            ? ObjectOf<S>
            : Json;

/** The type of the values that a literal schema accepts. What it cannot tell is `any`. */
export type FromSchema<S> = S extends { const: infer C }
  ? C
  : S extends { enum: readonly (infer E)[] }
    ? E
    : S extends { type: infer T }
      ? OfType<T extends readonly (infer One)[] ? One : T, S>
      : S extends { anyOf: readonly (infer A)[] } | { oneOf: readonly (infer A)[] }
        ? FromSchema<A>
        : Json;
