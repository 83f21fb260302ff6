export * as type from "typebox";
export * as compile from "typebox/compile";
export * as value from "typebox/value";
