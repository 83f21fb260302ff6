export { createTwoFilesPatch, FILE_HEADERS_ONLY, structuredPatch } from "diff";
