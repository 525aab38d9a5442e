// Draws each .study-figure with plotly.js: in the page's colours on screen, on white for download.
(() => {
  const PNG_SCALE = 3; // about 300 dots per inch across a journal page
  const MAX_PNG_SIDE = 16000; // browsers give an empty picture past 16,384 pixels
  const MIN_WIDTH_FRACTION = 0.85; // of the full width; on a smaller screen the figure scrolls
  const readPlot = (figure) => JSON.parse(figure.querySelector("script").textContent);

  function drawFigure(figure) {
    const { data, layout } = readPlot(figure);
    const textColour = JSON.stringify(getComputedStyle(figure).color);
    layout.template = JSON.parse(JSON.stringify(layout.template).replaceAll('"black"', textColour));
    layout.paper_bgcolor = layout.plot_bgcolor = "rgba(0,0,0,0)";
    const availableWidth = figure.clientWidth || layout.width; // a hidden figure has no width
    const minWidth = (layout.meta?.minWidthFraction ?? MIN_WIDTH_FRACTION) * layout.width;
    layout.width = Math.min(layout.width, Math.max(availableWidth, minWidth));
    const config = { displayModeBar: false, showSendToCloud: false };
    Plotly.react(figure.querySelector(".study-plot"), data, layout, config);
  }

  const drawAllFigures = () => document.querySelectorAll(".study-figure").forEach(drawFigure);

  document.addEventListener("click", async (event) => {
    const button = event.target.closest(".study-figure [data-format]");
    if (!button) return;
    const figure = button.closest(".study-figure");
    const plot = readPlot(figure);
    const { width, height } = plot.layout;
    const { format } = button.dataset;
    const scale = format === "png" ? Math.min(PNG_SCALE, MAX_PNG_SIDE / height) : 1;
    const { filename } = figure.dataset;
    await Plotly.downloadImage(plot, { format, width, height, scale, filename });
  });

  document.addEventListener("DOMContentLoaded", drawAllFigures);
  document.addEventListener("htmx:afterSettle", (event) =>
    event.target.querySelectorAll(".study-figure").forEach(drawFigure),
  );
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAllFigures);
})();
