// Shows the values under the pointer. The charts themselves are drawn without any script.
"use strict";

const run = JSON.parse(document.querySelector("[data-run]")?.dataset.run ?? '{"phases":[]}');
const readout = make("div", "", document.body);
const cursors = [];

function make(tag, text, parent) {
	const element = document.createElement(tag);
	element.textContent = text;
	return parent.appendChild(element);
}

function clamp(value, least, most) {
	return Math.max(least, Math.min(value, most));
}

function describeTime(chart, slot) {
	const [from, to] = chart.edges_s.slice(slot, slot + 2);
	const decimals = to - from < 10 ? 3 : 0;

	make("div", `${from.toFixed(decimals)} to ${to.toFixed(decimals)} s`, readout);
	// Curves of several runs have no date in common.
	if ("epoch_s" in run) {
		const date = new Date((run.epoch_s + to) * 1000).toISOString();
		make("small", `ending ${date.slice(0, 10)} ${date.slice(11, 19)} UTC`, readout);
	}
	const phase = run.phases.find(candidate => candidate.to_s > (from + to) / 2);
	if (phase && phase.name)
		make("b", phase.name, make("div", "", readout));
}

function describeSeries(table, chart, series, slot, swatch) {
	const row = make("tr", "", table);
	const name = make("th", series.name, row);
	const decimals = series.high && !series.low ? 0 : chart.decimals;
	const [mean, low, high] = [series.mean, series.low, series.high].map(
		values => values && values[slot] !== null && values[slot].toFixed(decimals));

	if (swatch)
		name.prepend(swatch.cloneNode());
	make("td", mean ? `${mean} ${chart.unit}` : "not measured", row);
	if (high)
		make("small", low ? `${low} to ${high}` : `peak ${high}`, make("td", "", row));
}

function placeReadout(x, y) {
	const { width, height } = readout.getBoundingClientRect();
	const left = x + 16 + width < innerWidth ? x + 16 : Math.max(x - 16 - width, 0);

	readout.style.transform = `translate(${left}px, ${clamp(y + 12, 0, innerHeight - height)}px)`;
}

function show(shown) {
	readout.hidden = !shown;
	document.body.classList.toggle("pointing", shown);
}

function equip(figure) {
	const chart = JSON.parse(figure.dataset.chart);
	const plot = figure.querySelector(".plot");
	const swatches = figure.querySelectorAll(".key");
	const isMap = Boolean(figure.querySelector(".heat"));
	const edges = chart.edges_s;
	const span = edges[edges.length - 1] - edges[0];
	const cursor = document.createElementNS(plot.namespaceURI, "line");
	let slot = 0;
	let row = 0;

	function point(x, y, isInGap) {
		slot = clamp(slot, 0, edges.length - 2);
		row = clamp(row, 0, chart.series.length - 1);
		readout.replaceChildren();
		describeTime(chart, slot);
		const table = make("table", "", readout);
		chart.series.forEach((series, index) => {
			if (!isMap || index === row)
				describeSeries(table, chart, series, slot, swatches[index]);
		});
		if (isInGap && chart.series[0].high && chart.series[0].mean[slot] !== null)
			make("small", "These cover only the time beside the gap.", readout);
		const share = ((edges[slot] + edges[slot + 1]) / 2 - edges[0]) / span || 0;
		for (const line of cursors) {
			line.setAttribute("x1", `${100 * share}%`);
			line.setAttribute("x2", `${100 * share}%`);
		}
		show(true);
		const box = plot.getBoundingClientRect();
		placeReadout(x ?? box.left + share * box.width, y ?? box.top);
	}

	function follow(event) {
		const box = plot.getBoundingClientRect();
		const time = edges[0] + span * (event.clientX - box.left) / box.width;

		slot = edges.filter(edge => edge <= time).length - 1;
		row = Math.floor(chart.series.length * (event.clientY - box.top) / box.height);
		point(event.clientX, event.clientY, event.target.matches(".gap"));
	}

	function step(event) {
		const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
		const down = isMap && { ArrowUp: -1, ArrowDown: 1 }[event.key];

		if (!across && !down)
			return;
		event.preventDefault();
		slot += across || 0;
		row += down || 0;
		point();
	}

	cursor.setAttribute("class", "cursor");
	cursor.setAttribute("y2", "100%");
	cursors.push(plot.appendChild(cursor));
	plot.addEventListener("pointermove", follow);
	plot.addEventListener("pointerdown", follow);
	plot.addEventListener("keydown", step);
	plot.addEventListener("blur", () => show(false));
	plot.addEventListener("pointerleave", event => show(event.pointerType === "touch"));
}

readout.id = "readout";
readout.setAttribute("role", "status");
show(false);
document.querySelectorAll("figure[data-chart]").forEach(equip);
