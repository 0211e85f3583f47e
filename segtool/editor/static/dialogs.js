// The dialogs: the cut-out, the export, and the question about work that names no page.

import { $, make, setText } from "./dom.js";
import { ask, oneAtATime, request } from "./link.js";

const STYLES = ["matte", "crop", "flat", "background", "format"];

// Returns the colour that a cut-out lies on, or null. A JPEG cannot be transparent.
export const backgroundColour = () =>
  $("flat").checked || $("format").value === "jpeg" ? $("background").value : null;

// Shows a sentence while some work runs, and then what it returns or why it failed.
async function whileWorking(status, button, sentence, work) {
  setText(status, sentence);
  status.className = "working";
  button.disabled = true;
  try {
    setText(status, await work());
    status.className = "";
  } catch (error) {
    setText(status, error.message);
    status.className = "error";
  }
  button.disabled = false;
}

// `image()` gives the open image's {base, name} once its edits are stored.
export function listenToCutout(image, restyled) {
  let file = null; // What the preview shows is the very file that is saved.
  const preview = oneAtATime(() =>
    whileWorking($("cutout-status"), $("download"), "Making the cut-out…", async () => {
      if (file) URL.revokeObjectURL(file.href);
      file = null;
      const { base, name } = await image();
      const format = $("format").value;
      const query = new URLSearchParams({ format, background: backgroundColour() ?? "" });
      for (const id of ["matte", "crop"]) if ($(id).checked) query.set(id, 1);
      const href = URL.createObjectURL(await (await request(`${base}cutout?${query}`)).blob());
      file = { href, download: `${name.split("/").at(-1)}_cutout.${format}` };
      Object.assign($("preview"), { src: href, hidden: false });
      return "";
    }),
  );
  $("cut").onclick = () => {
    $("preview").hidden = true;
    $("cutout-dialog").showModal();
    preview();
  };
  for (const id of STYLES) {
    $(id).onchange = () => {
      if (id === "background") $("flat").checked = true;
      preview();
      restyled();
    };
  }
  $("download").onclick = () => {
    if (!file) return;
    make("a", file).click();
    setText($("cutout-status"), `Saved ${file.download} to your downloads.`);
  };
}

// `stored()` resolves once all edits are on disk.
export function listenToExport({ exports, minArea }, stored) {
  for (const option of [...$("export-format").options])
    if (!exports.includes(option.value)) option.remove();
  $("export-area").value = minArea;
  $("export").onclick = () => {
    setText($("export-status"), "");
    $("export-dialog").showModal();
  };
  $("export-format").onchange = () => {
    $("export-val").disabled = $("export-format").value === "table";
  };
  $("export-start").onclick = () =>
    whileWorking($("export-status"), $("export-start"), "Exporting…", async () => {
      await stored();
      const { message } = await ask("export", {
        format: $("export-format").value,
        unfinished: $("export-unfinished").checked,
        val: $("export-val").value / 100,
        minArea: Number($("export-area").value),
      });
      return message;
    });
}

// `answered({page, all})` is called when the user has said.
export function askForPage({ file, page, count }, answered) {
  if (document.querySelector("dialog[open]")) return;
  setText(
    $("page-question"),
    `${file} does not say which page it belongs to. It will be copied to that page's name, and stays as it is.`,
  );
  $("page").value = page;
  setText($("page-count"), `The same for all ${count} images`);
  $("page-others").hidden = count < 2;
  $("page-dialog").onsubmit = () => answered({ page: $("page").value, all: $("page-all").checked });
  $("page-dialog").showModal();
}
