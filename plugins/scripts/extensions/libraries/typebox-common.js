// Most extensions need no more, and the whole takes milliseconds to load.
export {
  Any,
  Array,
  Boolean,
  Integer,
  Literal,
  Null,
  Number,
  Object,
  Optional,
  String,
  Union,
  Unknown,
  Unsafe,
} from "typebox";
