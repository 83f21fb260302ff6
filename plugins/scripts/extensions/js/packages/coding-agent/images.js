// Images as far as their headers tell. Nothing here decodes one, so what would have to change gives null.
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };
/** What providers take, in bytes of base64. */
const MAX_BYTES = 4.5 * 1024 * 1024;

function imageTypeOf(bytes) {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  const kind = Object.keys(SIGNATURES).find((name) => SIGNATURES[name].test(start));
  return kind ? `image/${kind}` : null;
}

/** An image with more pixels than were asked for is given as it is, since providers scale it themselves. */
async function resizeImage(bytes, mimeType, { maxBytes = MAX_BYTES } = {}) {
  const data = Buffer.from(bytes).toString("base64");
  const { widthPx: width, heightPx: height } = require("packages/tui").getImageDimensions(data, mimeType) ?? {};
  if (!width || data.length > maxBytes) return null;
  return { data, mimeType, width, height, originalWidth: width, originalHeight: height, wasResized: false };
}

module.exports = {
  imageTypeOf,
  resizeImage,
  detectSupportedImageMimeTypeFromFile: async (path) => imageTypeOf(require("node:fs").readFileSync(path)),
  convertToPng: async (data, mimeType) => (mimeType === "image/png" ? { data, mimeType } : null),
  formatDimensionNote: ({ wasResized, width, height, originalWidth, originalHeight }) =>
    wasResized ? `[The image was scaled from ${originalWidth}x${originalHeight} to ${width}x${height}.]` : undefined,
};
