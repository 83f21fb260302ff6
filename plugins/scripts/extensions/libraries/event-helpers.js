export { addAbortListener, EventEmitterAsyncResource, on, once } from "unenv/node/events";
