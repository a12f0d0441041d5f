// The stored form of brush strokes, and how they are drawn. nodes/mask_edits.py defines and checks it.

export function encode(strokes, version) {
  if (!strokes.length) return "";
  return [version, ...strokes.map(({ brush, radius, points }) => [brush, radius, ...points].join(" "))].join(";");
}

/** Read what can be read. Damaged text is left for the node to refuse, with its reason. */
export function decode(text) {
  return text
    .split(";")
    .slice(1)
    .map((stroke) => {
      const [brush, radius, ...points] = stroke.split(" ");
      return { brush, radius: Number(radius), points: points.map(Number) };
    });
}

export function draw(context, { brush, radius, points }, colours) {
  context.globalCompositeOperation = brush === "erase" ? "destination-out" : "source-over";
  context.strokeStyle = `rgb(${colours[brush] ?? [0, 0, 0]})`;
  context.lineWidth = 2 * radius + 1;
  context.lineCap = context.lineJoin = "round";
  context.beginPath();
  context.moveTo(points[0] + 0.49, points[1] + 0.5); // off by a little, so that a single point leaves a dot
  for (let index = 0; index < points.length; index += 2) context.lineTo(points[index] + 0.5, points[index + 1] + 0.5);
  context.stroke();
}
