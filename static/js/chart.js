// Draws each [data-figure] element's plotly figure in the page's colours.

function drawCharts() {
  const getCssVariable = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
  const axis = { gridcolor: getCssVariable("--line"), zerolinecolor: getCssVariable("--edge"), automargin: true, fixedrange: true };
  const layout = {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: [getCssVariable("--accent")],
    font: { color: getCssVariable("--muted"), family: getCssVariable("--sans") },
    margin: { t: 10, r: 10, b: 45, l: 55 },
    xaxis: axis,
    yaxis: axis,
  };
  for (const chart of document.querySelectorAll("[data-figure]")) {
    const figure = JSON.parse(document.getElementById(chart.dataset.figure).textContent);
    const config = { displayModeBar: false, showSendToCloud: false, responsive: true };
    Plotly.react(chart, figure.data, { ...figure.layout, template: { layout } }, config);
  }
}

drawCharts();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
