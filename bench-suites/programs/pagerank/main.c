// Ranks the pages of a random web by repeated sparse matrix-vector products. The ranks must add up to 1.
#include <math.h>

#include "pagerank.h"
#include "support.h"

#define USAGE "PAGES MOST_LINKS ROUNDS SEED"
#define DAMPING 0.85

// Row i lists the pages that link to page i. The next page is always among them, so none is a dead end.
static struct sparse random_web(int pages, int most_links, uint64_t *seed) {
    size_t room = (size_t)pages * most_links;
    struct sparse web = {pages, allocate(pages + 1, sizeof(int)), allocate(room, sizeof(int)),
                         allocate(room, sizeof(double))};
    int *links_from = allocate(pages, sizeof *links_from), count = 0;
    for (int page = 0; page < pages; page++) {
        web.columns[count++] = (page + 1) % pages;
        for (int more = random_below(seed, most_links); more > 0; more--)
            web.columns[count++] = random_below(seed, pages);
        web.starts[page + 1] = count;
    }
    for (int k = 0; k < count; k++)
        links_from[web.columns[k]]++;
    for (int k = 0; k < count; k++)
        web.values[k] = 1.0 / links_from[web.columns[k]];
    free(links_from);
    return web;
}

int main(int argc, char **argv) {
    int pages = argument(argc, argv, 1, USAGE), most_links = argument(argc, argv, 2, USAGE);
    int rounds = argument(argc, argv, 3, USAGE);
    uint64_t seed = argument(argc, argv, 4, USAGE);

    struct sparse web = random_web(pages, most_links, &seed);
    double *rank = allocate(pages, sizeof *rank), *inflow = allocate(pages, sizeof *inflow);
    for (int page = 0; page < pages; page++)
        rank[page] = 1.0 / pages;

    double total = 0;
    for (int round = 0; round < rounds; round++) {
        spmv(&web, rank, inflow);
        total = 0;
        for (int page = 0; page < pages; page++) {
            rank[page] = (1 - DAMPING) / pages + DAMPING * inflow[page];
            total += rank[page];
        }
    }
    int best = 0;
    for (int page = 1; page < pages; page++)
        if (rank[page] > rank[best])
            best = page;
    printf("page %d leads with %.9e, checksum %.9e\n", best, rank[best], checksum(rank, pages));

    free(web.starts);
    free(web.columns);
    free(web.values);
    free(rank);
    free(inflow);
    return fabs(total - 1) > 1e-9;
}
