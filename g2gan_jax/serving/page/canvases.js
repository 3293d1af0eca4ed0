// Drawing: pictures, blends of two, and the mask's brush.

export async function pixelsOf(blob) {
  const bitmap = await createImageBitmap(blob);
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

export function draw(canvas, pixels) {
  Object.assign(canvas, { width: pixels.width, height: pixels.height }).getContext("2d").putImageData(pixels, 0, 0);
}

export function blend(before, after, strength) {
  const result = new ImageData(before.width, before.height);
  const [a, b, mixed] = [before.data, after.data, result.data];
  for (let i = 0; i < a.length; i++) mixed[i] = a[i] + strength * (b[i] - a[i]);
  return result;
}

// Lets a pointer paint white on the canvas, and hands it on as a PNG after each stroke.
export function paintable(canvas, onStroke) {
  const context = canvas.getContext("2d");
  const lineTo = (event) => {
    const scale = canvas.width / canvas.clientWidth;
    context.lineTo(event.offsetX * scale, event.offsetY * scale);
    context.lineTo(event.offsetX * scale + 0.1, event.offsetY * scale);
    context.stroke();
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    const lineWidth = 0.16 * Math.min(canvas.width, canvas.height);
    Object.assign(context, { strokeStyle: "white", lineCap: "round", lineJoin: "round", lineWidth }).beginPath();
    lineTo(event);
  };
  canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && lineTo(event);
  canvas.onpointerup = () => canvas.toBlob(onStroke);
}
