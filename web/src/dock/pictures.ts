import type { Picture } from "../api/types";

const SENT_AS_THEY_ARE = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_BYTES = 750_000;
const MAX_SIDE = 2000;

async function shrunk(bitmap: ImageBitmap): Promise<Blob> {
  const scale = Math.min(1, MAX_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot make the picture smaller.");
  // A JPEG would show what is transparent as black.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.82 });
}

/** Reads a picture. A phone's photo is made smaller, so that models take it and a draft can keep it. */
export async function readPicture(file: File): Promise<Picture> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
  const fits = file.size <= MAX_BYTES && Math.max(bitmap.width, bitmap.height) <= MAX_SIDE;
  const blob = fits && SENT_AS_THEY_ARE.includes(file.type) ? file : await shrunk(bitmap);
  bitmap.close();
  const bytes = new Uint8Array(await blob.arrayBuffer());
  return { mimeType: blob.type, data: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}
