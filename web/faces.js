// Crop Head: the faces that it found, numbered. A click picks one, for as long as the photo stays.

import { popUp } from "./notes.js";
import { addPanel, button, edit, element, frame, onChange, onOutput, picture, place, setWidget, show } from "./panel.js";

export function addFacePicker(node, name) {
  const choice = node.widgets.find((widget) => widget.name === "face");
  const photo = picture();
  const faces = element("div");
  const view = frame("Run to see the faces, then click one.", photo, faces);
  let found;
  let clicked = ""; // the mark of the face, as nodes/likeness.py writes it

  function highlight() {
    [...faces.children].forEach((face, index) => (face.ariaPressed = index + 1 === (choice.value || found.face)));
  }

  function choose(number, mark) {
    edit(() => {
      setWidget(node, choice, number);
      widget.value = mark;
    });
  }

  function faceButton(box, number) {
    const face = button("", `Face ${number}`, () => {
      if (!node.isInputConnected(node.findInputSlot("face"))) {
        choose(number, found.mark.replace(/^\d+/, number));
      } else {
        popUp("info", `The face input is connected. Set it to ${number} where it comes from.`);
      }
    });
    face.append(element("span", { textContent: number }));
    place(face, box, found.size);
    return face;
  }

  onChange(choice, () => {
    if (clicked && !clicked.startsWith(`${choice.value} `)) widget.value = ""; // a typed number holds for any photo
    highlight();
  });
  onOutput(node, (output, fresh) => {
    found = output.hair_faces?.[0];
    show(photo, found?.photo);
    faces.replaceChildren(...(found?.boxes ?? []).map((box, index) => faceButton(box, index + 1)));
    view.wait(!found);
    if (!found) return;
    view.shape(...found.size);
    if (fresh && found.outlived && found.outlived === clicked) choose(0, "");
    highlight();
  });
  const widget = addPanel(node, name, [view.room], {
    getMinHeight: () => 200,
    getValue: () => clicked,
    setValue: (value) => (clicked = String(value ?? "")),
  });
  widget.element.classList.add("hair-faces");
  return widget;
}
