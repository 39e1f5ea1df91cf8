/* Writes, parses, sorts, sums and compresses orders. gate.py edits this text, and rebuilds it. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define ROWS 2000
#define APART __attribute__((noinline))

struct order {
    char customer[24];
    long quantity;
    double price;
};

static char text[ROWS * 64];
static struct order orders[ROWS];
static unsigned long seed = 1, sink;

APART static size_t write_rows(void)
{
    size_t length = 0;
    for (int i = 0; i < ROWS; i++) {
        seed = seed * 1103515245 % 2147483647;
        length += sprintf(text + length, "Customer%lu,%lu,%lu.%02lu\n", seed % 500, seed % 17,
                          seed % 9000, seed % 100);
    }
    return length;
}

APART static void lower(char *word)
{
    for (; *word; word++)
        *word = tolower(*word);
}

APART static char *parse_row(char *row, struct order *order)
{
    const size_t length = strcspn(row, ",");
    memcpy(order->customer, row, length);
    order->customer[length] = 0;
    lower(order->customer);
    order->quantity = strtol(row + length + 1, &row, 10);
    order->price = strtod(row + 1, &row);
    return row + 1;
}

static int by_customer(const void *a, const void *b)
{
    return strcmp(((const struct order *)a)->customer, ((const struct order *)b)->customer);
}

APART static void rank(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t dearer = 0;
        for (size_t j = 0; j < count; j++)
            dearer += orders[j].price > orders[i].price;
        sink += dearer * i;
    }
}

APART static void archive(size_t length)
{
    static unsigned char packed[sizeof text];
    uLongf size = sizeof packed;
    compress2(packed, &size, (unsigned char *)text, length / 2, 1);
    sink += size;
}

/* AUDIT */

APART static void process_batch(void)
{
    const size_t length = write_rows();
    char *row = text;
    for (int i = 0; i < ROWS; i++)
        row = parse_row(row, &orders[i]);
    qsort(orders, ROWS, sizeof *orders, by_customer);
    rank(ROWS * 6 / 10);
    archive(length);
}

int main(int count, char **arguments)
{
    for (int batch = count > 1 ? atoi(arguments[1]) : 1; batch > 0; batch--)
        process_batch();
    return sink == 0;
}
