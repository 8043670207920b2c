// A slider's position is an index into frames that Python worked out. Nothing is computed here.
async function start(section) {
  const all = query => [...section.querySelectorAll(query)];
  const demo = JSON.parse(all("script")[0].textContent), sliders = all("input");
  const options = {actions: false, renderer: "svg", logLevel: 1};  // errors only: charts start empty
  const embed = (box, i) => vegaEmbed(box, demo.charts[i], options);
  const views = (await Promise.all(all(".chart").map(embed))).map(chart => chart.view);
  const rows = index => {
    const {x, y, ...rest} = demo.series[index];
    return x.map((_, i) => ({...rest, x: x[i], y: y[i]}));
  };

  function show() {
    let position = 0;
    sliders.forEach((slider, i) => {
      position = position * demo.sliders[i].length + slider.valueAsNumber;
      slider.ariaValueText = all("output")[i].textContent = demo.sliders[i][slider.value];
    });
    const frame = demo.frames[position];
    all("dd").forEach((cell, i) => cell.textContent = frame.readouts[i]);
    views.forEach((view, i) => view.data("frame", frame.charts[i].flatMap(rows)).run());
  }
  section.addEventListener("input", show);
  show();
}

await document.fonts.ready;  // the charts measure their labels
await Promise.all([...document.querySelectorAll("section")].map(start));
document.body.dataset.ready = true;
