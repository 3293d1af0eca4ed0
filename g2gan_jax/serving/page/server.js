// Talking to the server, which holds only the files that were used last.

const keys = new WeakMap();

async function checked(response) {
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function reach(path, options) {
  return fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Start g2gan serve again, and retry");
  });
}

async function keyOf(file) {
  if (!keys.has(file)) keys.set(file, await (await checked(await reach("uploads", { method: "PUT", body: file }))).text());
  return keys.get(file);
}

// Gives the answer as a blob. Files among the values are uploaded, and again if the server has forgotten them.
export async function ask(path, values = {}, again = true) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value !== null) query.set(name, value instanceof Blob ? await keyOf(value) : value);
  }
  const response = await reach(`${path}?${query}`);
  if (response.status === 410 && again) {
    Object.values(values).forEach((value) => keys.delete(value));
    return ask(path, values, false);
  }
  return (await checked(response)).blob();
}
