// Strings enter the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export const whole = (number) => Math.round(number).toLocaleString("en-US");

export const rough = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** Columns are `{ name, style }`. A cell is a string or an element. */
export function showGrid(id, columns, rows, whenEmpty) {
  const line = (tag, cells) =>
    element("tr", "", ...cells.map((cell, i) => element(tag, columns[i].style ?? "", cell)));
  const content = rows.length
    ? element(
        "table",
        "",
        element("thead", "", line("th", columns.map((column) => column.name))),
        element("tbody", "", ...rows.map((cells) => line("td", cells))),
      )
    : element("span", "note", whenEmpty);
  // Redrawing the same content would take away the text that a reader has selected.
  if (!content.isEqualNode(byId(id).firstChild)) {
    byId(id).replaceChildren(content);
  }
}
