// The stored form of brush strokes, and how they are drawn. nodes/mask_edits.py defines and checks it.

/** A stroke's `mark` names the photo that it was painted on. Those that have none apply to every photo. */
export function encode(strokes, version) {
  if (!strokes.length) return "";
  const marks = [...new Set([null, ...strokes.map((stroke) => stroke.mark)])];
  const entries = marks.flatMap((mark) => [
    ...(mark ? [`photo ${mark}`] : []),
    ...strokes.filter((one) => one.mark === mark).map((one) => [one.brush, one.radius, ...one.points].join(" ")),
  ]);
  return [version, ...entries].join(";");
}

/** Read what can be read. Damaged text is left for the node to refuse, with its reason. */
export function decode(text) {
  const strokes = [];
  let mark = null;
  for (const entry of text.split(";").slice(1)) {
    const [brush, radius, ...points] = entry.split(" ");
    if (brush === "photo") mark = entry.slice("photo ".length);
    else strokes.push({ brush, radius: Number(radius), points: points.map(Number), mark });
  }
  return strokes;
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
