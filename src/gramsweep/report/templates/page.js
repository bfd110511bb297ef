function sortTable(heading) {
  const isText = heading.classList.contains("text");
  const current = heading.getAttribute("aria-sort");
  const isAscending = current ? current === "descending" : isText;
  for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");

  const getValue = (row) => row.cells[heading.cellIndex].dataset.value;
  const isBlank = (row) => !isText && Number.isNaN(Number(getValue(row)));
  const compareRows = (a, b) =>
    isText ? getValue(a).localeCompare(getValue(b), "en", { numeric: true }) : getValue(a) - getValue(b);
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows];
  body.append(...rows.sort((a, b) => isBlank(a) - isBlank(b) || (isAscending ? compareRows(a, b) : compareRows(b, a))));
}

async function copyCode(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(code); // Without clipboard access, the user copies the selection.
  }
}

function createElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// neighbours.build_search_index describes the data.
function setUpSearch({ words, queryCount, neighbours }) {
  const getElement = (name) => document.getElementById(`search-${name}`);
  const foldCase = (word) => word.normalize("NFKC").toLowerCase();
  const queries = words.slice(0, queryCount);
  const foldedQueries = queries.map(foldCase);

  function showNeighbours() {
    const text = getElement("word").value.trim();
    const folded = foldCase(text);
    const index = queries.includes(text) ? queries.indexOf(text) : foldedQueries.indexOf(folded);
    const completions = queries.filter((_, position) => foldedQueries[position].startsWith(folded)).slice(0, 12);
    getElement("suggestions").replaceChildren(...completions.map((word) => new Option("", word)));
    getElement("status").textContent =
      index >= 0 ? `Neighbours of “${words[index]}”`
      : text ? `“${text}” is not among the words of this page. Add it to report.words, or use gramsweep similar.`
      : "Type a word.";
    getElement("results").querySelectorAll("dd").forEach((cell, setting) => {
      const nodes = (neighbours[setting][index] ?? []).flatMap((code) => [
        ", ",
        code < 0 ? createElement("mark", words[~code]) : createElement("span", words[code]),
      ]);
      cell.replaceChildren(...(nodes.length ? nodes.slice(1) : [index < 0 ? "" : "no vector"]));
    });
  }

  getElement("word").addEventListener("input", showNeighbours);
  getElement("word").form.addEventListener("submit", (event) => event.preventDefault());
  showNeighbours();
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => sortTable(heading));
}
for (const button of document.querySelectorAll(".code button")) {
  button.addEventListener("click", () => copyCode(button));
}
// The embedded image is the same file, and is still there if the page is moved.
for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector("a").href = figure.querySelector("img").src;
}
const searchIndex = document.getElementById("search-index");
if (searchIndex) setUpSearch(JSON.parse(searchIndex.textContent));

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not(.model)")) details.open = true;
});
