export { Blob } from "fetch-blob";
export { File, FormData, formDataToBlob } from "formdata-polyfill/esm.min.js";
