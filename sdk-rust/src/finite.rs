//! A serializer that writes nothing, and fails at a number that JSON cannot hold.

use serde::Serialize;
use serde::ser::{self, Error as _};
use serde_json::Error;

pub struct Finite;

type Name = &'static str;

macro_rules! accept {
    ($outcome:ty = $value:expr; $($method:ident($($argument:ty),*)),*) => {
        $(fn $method(self $(, _: $argument)*) -> Result<$outcome, Error> {
            Ok($value)
        })*
    };
}

macro_rules! look_inside {
    ($receiver:ty; $($method:ident($($argument:ty),*)),*) => {
        $(fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $argument,)* value: &T) -> Result<(), Error> {
            value.serialize(Finite)
        })*
    };
}

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        if number.is_finite() {
            Ok(())
        } else {
            Err(Error::custom(format!("JSON cannot hold the number {number}")))
        }
    }

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    accept!(() = ();
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_none(), serialize_unit(), serialize_unit_struct(Name), serialize_unit_variant(Name, u32, Name));

    accept!(Self = Self;
        serialize_seq(Option<usize>), serialize_map(Option<usize>), serialize_tuple(usize),
        serialize_tuple_struct(Name, usize), serialize_tuple_variant(Name, u32, Name, usize),
        serialize_struct(Name, usize), serialize_struct_variant(Name, u32, Name, usize));

    look_inside!(Self; serialize_some(), serialize_newtype_struct(Name), serialize_newtype_variant(Name, u32, Name));
}

macro_rules! compounds {
    ($($compound:ident { $($methods:tt)* })*) => {
        $(impl ser::$compound for Finite {
            type Ok = ();
            type Error = Error;

            look_inside!(&mut Self; $($methods)*);
            accept!(() = (); end());
        })*
    };
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
