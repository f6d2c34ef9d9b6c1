const COLUMNS = ["todo", "doing", "done"];

async function api(method, path = "", body = undefined) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(`/api/cards${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Makes a change, and then shows the board or why the change was refused. */
async function update(change = async () => {}) {
  const refusal = document.querySelector("#refusal");
  try {
    await change();
    show(await api("GET"));
    refusal.textContent = "";
  } catch (error) {
    refusal.textContent = error.message;
  }
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function cardItem({ id, title, label, column }) {
  const button = (sign, verb, change) =>
    element("button", { ariaLabel: `${verb}: ${title}`, title: verb, onclick: () => update(change) }, sign);
  const mover = (sign, verb, step) => {
    const next = COLUMNS[COLUMNS.indexOf(column) + step];
    return next ? [button(sign, verb, () => api("PATCH", `/${id}`, { column: next }))] : [];
  };
  const buttons = [
    ...mover("←", "Move back", -1),
    ...mover("→", "Move on", 1),
    button("×", "Delete", () => api("DELETE", `/${id}`)),
  ];
  const footer = element("div", {}, element("span", { className: `label ${label}` }, label), ...buttons);
  return element("li", {}, element("p", {}, title), footer);
}

function show(cards) {
  const cardsIn = (column) => cards.filter((card) => card.column === column);
  for (const column of COLUMNS) {
    document.querySelector(`#${column} .count`).textContent = cardsIn(column).length;
    document.querySelector(`#${column} ul`).replaceChildren(...cardsIn(column).map(cardItem));
  }
  const done = cardsIn("done").length;
  document.querySelector("#summary").textContent = `${done} of ${cards.length} done`;
  document.querySelector("progress").value = done / (cards.length || 1);
}

const form = document.querySelector("form");
form.addEventListener("submit", (event) => {
  event.preventDefault();
  update(async () => {
    await api("POST", "", Object.fromEntries(new FormData(form)));
    form.reset();
  });
});
update();
