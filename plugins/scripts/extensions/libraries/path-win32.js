export { win32 } from "path-unified";
