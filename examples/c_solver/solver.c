/* Simulated annealing for the travelling salesman. Build it with: cc -O2 -o solver solver.c -lm
 *
 * Usage: solver FILE [--seed N] [--accept annealing|greedy] [--temperature T] [--cooling C] [--reach R]
 *
 * FILE holds one city a line, as "x y". A move reverses a stretch of up to R + 1 cities. The temperature
 * falls from T to T * C.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CITIES = 10000, STEPS = 50000 };

typedef struct { double x, y; } City;

static City tour[MOST_CITIES + 1];
static uint64_t state = 1;

/* In (0, 1), from the high bits of a linear congruential generator. */
static double uniform(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return ((state >> 32) + 0.5) / 4294967296.0;
}

static double distance(City a, City b) { return hypot(a.x - b.x, a.y - b.y); }

static void reverse(int first, int last) {
    for (; first < last; first++, last--) {
        City city = tour[first];
        tour[first] = tour[last];
        tour[last] = city;
    }
}

static void fail(const char *problem, const char *subject) {
    fprintf(stderr, "solver: %s: %s\n", problem, subject);
    exit(2);
}

static int read_cities(const char *name) {
    FILE *file = fopen(name, "r");
    int count = 0;
    if (!file) fail("cannot open", name);
    while (count <= MOST_CITIES && fscanf(file, "%lf %lf", &tour[count].x, &tour[count].y) == 2) count++;
    if (!feof(file) || count < 4) fail("expected 4 to 10000 lines of \"x y\"", name);
    fclose(file);
    return count;
}

int main(int argc, char **argv) {
    double temperature = 1, cooling = 0.1, length = 0;
    int reach = 10, greedy = 0;
    if (argc < 2 || argc % 2) fail("usage", "solver FILE [--option value]...");
    for (int i = 2; i < argc; i += 2) {
        const char *option = argv[i], *value = argv[i + 1];
        if (!strcmp(option, "--seed")) state = strtoull(value, NULL, 10);
        else if (!strcmp(option, "--accept")) greedy = !strcmp(value, "greedy");
        else if (!strcmp(option, "--temperature")) temperature = atof(value);
        else if (!strcmp(option, "--cooling")) cooling = atof(value);
        else if (!strcmp(option, "--reach")) reach = atoi(value);
        else fail("unknown option", option);
    }

    int count = read_cities(argv[1]);
    tour[count] = tour[0]; /* The first city never moves, and closes the tour. */
    double factor = pow(cooling, 1.0 / STEPS);
    for (int step = 0; step < STEPS; step++, temperature *= factor) {
        int first = 1 + (int)(uniform() * (count - 2));
        int last = (int)fmin(first + 1 + uniform() * reach, count - 1);
        double change = distance(tour[first - 1], tour[last]) + distance(tour[first], tour[last + 1])
                      - distance(tour[first - 1], tour[first]) - distance(tour[last], tour[last + 1]);
        if (change <= (greedy ? 0 : -temperature * log(uniform()))) reverse(first, last);
    }

    for (int i = 0; i < count; i++) length += distance(tour[i], tour[i + 1]);
    printf("length = %.6f\n", length);
    return 0;
}
