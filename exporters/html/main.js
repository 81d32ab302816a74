// Renders the embedded message with the view that is registered for its type.

const source = document.getElementById("data");
const attachment = JSON.parse(document.getElementById("attachment").text);
document
  .querySelector("main")
  .replaceChildren(createElement(".page", views[source.dataset.type](JSON.parse(source.text), attachment)));
drawCharts();
