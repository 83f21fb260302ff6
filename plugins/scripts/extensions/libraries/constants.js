export * as fs from "unenv/node/internal/fs/constants";
export * as http from "unenv/node/internal/http/constants";
export * as os from "unenv/node/internal/os/constants";
export * as zlib from "unenv/node/internal/zlib/constants";
