export { Headers } from "headers-polyfill";
