/* Every CPU at once, by package and type of core, in the largest cells that fit. */
#include "top/state.h"

static const char *const titles[N_MAP_FIGURES] = { "Busy", "Clock", "Deep sleep", "Heat" };

enum { ID_WIDTH = 5, VALUE_WIDTH = 6 };

/* The least widths at which a cell has a bar, the CPU's number, and its value. */
enum { WITH_BAR = 20, WITH_ID = ID_WIDTH + VALUE_WIDTH + 2, WITH_VALUE = VALUE_WIDTH };

struct map {
	struct figures *figures;
	const struct rows *rows;
	enum map_figure figure;
	struct phrase unit;
	double low, high;
	int cell_width, per_line;
	int margin; /* for the number of each line's first CPU, where cells have none */
};

static struct number figure_of(const struct map *map, int row)
{
	struct number sum = { 0, 0 };

	for (EACH_COLUMN(column, &map->figures->mapped[map->figure])) {
		struct number part = figures_get(map->figures, CPU_ROWS, row, column);

		sum = (struct number){ sum.value + part.value, sum.before + part.before };
	}
	return sum;
}

static const struct cpu *cpu_at(const struct map *map, int row)
{
	return &map->rows->topology->cpus[map->rows->cpu_of_row[row]];
}

/* A group is the CPUs of one kind in one package, in the order of their rows. */
static int group_end(const struct map *map, int first)
{
	const struct cpu *cpu = cpu_at(map, first);
	int row = first;

	while (row < map->rows->n_rows && cpu_at(map, row)->kind == cpu->kind &&
	       cpu_at(map, row)->unit[SCOPE_PACKAGE] == cpu->unit[SCOPE_PACKAGE])
		row++;
	return row;
}

static int count_lines(const struct map *map)
{
	int lines = 0;

	for (int first = FIRST_ROW, end; first < map->rows->n_rows; first = end) {
		end = group_end(map, first);
		lines += 1 + (end - first + map->per_line - 1) / map->per_line;
	}
	return lines;
}

/* A line holds a power of two, or three times one, so that a core's threads stay together. */
static void choose_cells(struct map *map, struct area area)
{
	for (int per_line = 1; per_line <= area.width; per_line++) {
		int odd_part = per_line >> __builtin_ctz((unsigned)per_line);

		if (per_line == 3 || odd_part > 3)
			continue;
		bool lacks_ids = area.width / per_line < WITH_ID;

		map->per_line = per_line;
		map->margin = lacks_ids && area.width - ID_WIDTH >= per_line ? ID_WIDTH : 0;
		map->cell_width = (area.width - map->margin) / per_line;
		if (count_lines(map) <= area.height && map->cell_width <= 3 * WITH_BAR)
			return;
	}
}

static void draw_cell(const struct map *map, int y, int x, int row)
{
	struct number figure = figure_of(map, row);
	double share = fmin(fmax((figure.value - map->low) / (map->high - map->low), 0), 1);
	double warmth = map->figure == MAP_SLEEP ? 1 - share : share;
	enum style style = isnan(figure.value) ? FAINT : level_style(warmth);
	wchar_t glyph =
		isnan(figure.value) ? L'?' : screen_glyphs()->heights[1 + lround(share * 7)];
	int width = map->cell_width, end = x + width - (width >= WITH_ID ? 2 : 1);

	if (width < WITH_VALUE) {
		screen_repeat(y, x, MAX(width - 1, 1), style, glyph);
		return;
	}
	if (width >= WITH_ID) {
		screen_print(y, x, ID_WIDTH, FAINT, "%4d", cpu_at(map, row)->number);
		x += ID_WIDTH;
	}
	struct phrase value = figures_have_reference(map->figures)
				      ? change_words(figure, 0)
				      : number_words(figure.value, 0, "");

	if (width < WITH_BAR) {
		int block_width = MAX(end - x - VALUE_WIDTH + 1, 1);

		screen_repeat(y, x, block_width - (block_width > 2), style, glyph);
		screen_put(y, x + block_width, VALUE_WIDTH - 1, PLAIN, value.text);
		return;
	}
	screen_put_right(y, end, BOLD, value.text);
	if (!isnan(figure.value))
		draw_bar(y, x, end - VALUE_WIDTH - x, share, style);
}

static void draw_group(const struct map *map, struct area *area, int first, int end)
{
	const struct cpu *cpu = cpu_at(map, first);
	int id = topology_group_id(map->rows->topology, map->rows->cpu_of_row[first], BY_PACKAGE);
	struct phrase title = phrase("Package %d", id);
	int highest = first;

	if (cpu->kind != CORE_PLAIN)
		title = phrase("%s, %s-cores", title.text, core_kind_word(cpu->kind));
	for (int row = first; row < end; row++)
		if (!(figure_of(map, row).value <= figure_of(map, highest).value) &&
		    !isnan(figure_of(map, row).value))
			highest = row;
	draw_title(area, title.text,
		   phrase("%d CPU%s; highest %s on CPU %d", end - first, end - first > 1 ? "s" : "",
			  number_words(figure_of(map, highest).value, 0, map->unit.text).text,
			  cpu_at(map, highest)->number)
			   .text);
	for (int row = first; row < end && area->height; area_take_top(area, 1)) {
		screen_print(area->y, area->x, map->margin, FAINT, "%4d", cpu_at(map, row)->number);
		for (int i = 0; i < map->per_line && row < end; i++)
			draw_cell(map, area->y, area->x + map->margin + i * map->cell_width, row++);
	}
}

static void draw_legend(const struct map *map, int y, int end)
{
	end = screen_put_right(y, end, PLAIN, phrase(" %.0f%s", map->high, map->unit.text).text);
	for (int level = N_WARMTHS - 1; level >= 0; level--)
		screen_repeat(y, --end, 1,
			      LEVEL + (map->figure == MAP_SLEEP ? N_WARMTHS - 1 - level : level),
			      screen_glyphs()->heights[1 + level]);
	screen_put_right(y, end, PLAIN, phrase("%.0f ", map->low).text);
}

static void draw_figure(struct map map, struct area area, enum map_figure figure, bool is_chosen)
{
	int y = area_take_top(&area, 1).y, x = area.x;

	map.figure = figure;
	map.low = map.figure == MAP_HEAT ? 20 : 0;
	map.high = map.figure == MAP_CLOCK ? 1000 : 100;
	for (int row = FIRST_ROW; map.figure == MAP_CLOCK && row < map.rows->n_rows; row++)
		map.high = fmax(map.high, 500 * ceil(figure_of(&map, row).value / 500 - 0.01));
	map.unit = unit_words(map.figures->mapped[figure].items[0]);
	for (enum map_figure choice = 0; is_chosen && choice < N_MAP_FIGURES; choice++)
		if (map.figures->mapped[choice].count)
			x += screen_print(y, x, area.width, choice == figure ? SELECTED : PLAIN,
					  choice == figure ? "[%s]" : " %s ", titles[choice]);
	if (!is_chosen)
		screen_put(y, x, area.width, BOLD, titles[figure]);
	draw_legend(&map, y, area.x + area.width);
	int spare_lines = area.height - count_lines(&map);

	for (int first = FIRST_ROW, end; first < map.rows->n_rows; first = end) {
		end = group_end(&map, first);
		area_take_top(&area, first > FIRST_ROW && spare_lines-- > 0);
		draw_group(&map, &area, first, end);
	}
}

/* The user's choice counts through the figures that the machine has, in either direction. */
void draw_map(struct state *state, struct area area)
{
	struct map map = { &state->figures, moment_rows(&state->figures.now, CPU_ROWS),
			   .per_line = 1 };
	enum map_figure measured[N_MAP_FIGURES];
	int chosen = state->positions[CPU_MAP].chosen, count = 0, n_shown, height;

	for (enum map_figure figure = 0; figure < N_MAP_FIGURES; figure++)
		if (map.figures->mapped[figure].count)
			measured[count++] = figure;
	if (area.height < 3 || !count)
		return;
	/* Further figures are shown for as long as every cell keeps its bar. */
	for (n_shown = count;; n_shown--) {
		height = (area.height + 1) / n_shown - 1;
		choose_cells(&map, (struct area){ .height = height - 1, .width = area.width });
		if (n_shown == 1 || (map.cell_width >= WITH_BAR && count_lines(&map) < height))
			break;
	}
	for (int i = 0; i < n_shown; i++, area_take_top(&area, 1))
		draw_figure(map, area_take_top(&area, height),
			    measured[(chosen % count + count + i) % count], i == 0);
}
