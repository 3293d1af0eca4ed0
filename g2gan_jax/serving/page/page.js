import { blend, draw, paintable, pixelsOf } from "./canvases.js";
import { ask } from "./server.js";

const element = (id) => document.getElementById(id);
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const main = document.querySelector("main");
const about = JSON.parse(await (await ask("about")).text());

const chosen = { picture: null, to: about.targets[0], seed: null, reference: null, mask: null };
const tiles = new Map();
let before, results = new Map(), opened = 0;

function report(error, subject = "") {
  Object.assign(element("error"), { hidden: !error, textContent: error ? `${subject}${error.message.replace(/\.?$/, ".")}` : "" });
}

function show() {
  const strength = element("strength").valueAsNumber, result = results.get(chosen.to);
  const style = chosen.reference ? `like ${chosen.reference.name}` : chosen.seed !== null && `seed ${chosen.seed}`;
  element("strength-value").value = strength;
  element("result-name").textContent = [chosen.to, style, chosen.mask && "masked"].filter(Boolean).join(", ");
  tiles.forEach((tile, target) => tile.setAttribute("aria-pressed", target === chosen.to));
  main.setAttribute("aria-busy", !result);
  if (result) draw(element("after"), blend(before, result, strength));
}

// Asks for one preview at a time, the chosen target's first. A later change takes over.
async function update(changes) {
  Object.assign(chosen, changes);
  const mine = (results = new Map());
  report(null);
  tiles.forEach((tile) => tile.classList.add("waiting"));
  show();
  try {
    for (let to; (to = [chosen.to, ...about.targets].find((target) => !mine.has(target))) && mine === results; ) {
      mine.set(to, await pixelsOf(await ask("preview", { ...chosen, to })));
      if (mine !== results) return;
      draw(tiles.get(to).firstChild, mine.get(to));
      tiles.get(to).classList.remove("waiting");
      if (to === chosen.to) show();
    }
  } catch (error) {
    if (mine !== results) return;
    const [name, file] = Object.entries(changes).find(([name, value]) => value instanceof File && name !== "picture") ?? [];
    if (file) await update({ [name]: null });
    report(error, file ? `Cannot use ${file.name}: ` : "");
  }
}

async function open(picture) {
  const turn = ++opened;
  try {
    const pixels = await pixelsOf(await ask("original", { picture }));
    if (turn !== opened) return;
    before = pixels;
  } catch (error) {
    return report(error, `Cannot read ${picture.name}: `);
  }
  for (const id of ["before", "after"]) draw(element(id), before);
  main.style.setProperty("--aspect", before.width / before.height);
  element("input-name").textContent = picture.name;
  main.hidden = false;
  setPainting(false);
  await update({ picture, mask: null });
}

function setPainting(on) {
  Object.assign(element("brush"), { hidden: !on, width: before.width, height: before.height });
  element("paint").setAttribute("aria-pressed", on);
}

function setStyle(seed, reference = null) {
  element("seed").value = seed ?? "";
  update({ seed, reference });
}

async function download() {
  const values = { ...chosen, strength: element("strength").valueAsNumber };
  const parts = [chosen.picture.name.replace(/\.[^.]*$/, ""), chosen.to, chosen.seed !== null && `seed${chosen.seed}`];
  element("download").disabled = true;
  try {
    const href = URL.createObjectURL(await ask("download", values));
    create("a", { href, download: `${parts.filter(Boolean).join("-")}@${values.strength}.png` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    report(error);
  }
  element("download").disabled = false;
}

function onFile(id, use) {
  element(id).accept = about.suffixes.join();
  element(id).onchange = ({ target }) => {
    if (target.files.length) use(target.files[0]);
    target.value = ""; // So that the same file can be chosen again.
  };
}

document.title = `${about.name} · G²GAN`;
element("name").textContent = about.name;
element("about").textContent = `A G²GAN model of ${about.targets.join(", ")}, trained at ${about.scale} px.`;
element("style").hidden = !about.styles;
element("strength").max = about.strength;
for (const target of about.targets) {
  tiles.set(target, create("button", { onclick: () => { chosen.to = target; show(); } }));
  tiles.get(target).append(create("canvas"), target);
  element("targets").append(tiles.get(target));
}
for (let i = 0; i < about.examples; i++) {
  const onclick = () => ask(`examples/${i}`).then((blob) => open(new File([blob], `example${i + 1}.jpg`)), report);
  element("examples").appendChild(create("button", { onclick })).append(create("img", { src: `examples/${i}`, alt: `Example ${i + 1}` }));
}

onFile("picture", open);
onFile("reference", (reference) => setStyle(null, reference));
onFile("mask", (mask) => { setPainting(false); update({ mask }); });
document.ondragover = (event) => event.preventDefault();
document.ondrop = document.onpaste = (event) => {
  const [file] = (event.dataTransfer ?? event.clipboardData).files;
  if (file) { event.preventDefault(); open(file); }
};
element("strength").oninput = show;
element("seed").onchange = ({ target }) => setStyle(/^\d+$/.test(target.value) ? Number(target.value) : null);
element("another").onclick = () => setStyle((chosen.seed ?? -1) + 1);
element("typical").onclick = () => setStyle(null);
element("paint").onclick = () => setPainting(element("brush").hidden);
element("everywhere").onclick = () => { setPainting(false); update({ mask: null }); };
paintable(element("brush"), (mask) => update({ mask }));
element("download").onclick = download;
element("examples").firstChild.click();
