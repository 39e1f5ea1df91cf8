#include "record/waits/kept_stack.h"

static void *put(uint8_t **next, const void *bytes, size_t size)
{
    void *copy = *next;
    if (size)
        memcpy(copy, bytes, size);
    *next += size;
    return copy;
}

struct kept_stack *kept_stack_create(struct emitted_sample sample, size_t register_count)
{
    const size_t kernel = sample.kernel_chain.count * sizeof(uint64_t);
    const size_t user = sample.user_chain.count * sizeof(uint64_t);
    const size_t registers =
        sample.abi == REGISTER_ABI_NONE ? 0 : register_count * sizeof(uint64_t);
    struct kept_stack *kept =
        xcalloc(sizeof *kept + kernel + user + registers + sample.stack.left, 1);
    uint8_t *next = (uint8_t *)kept->copies;
    sample.kernel_chain.addresses = put(&next, sample.kernel_chain.addresses, kernel);
    sample.user_chain.addresses = put(&next, sample.user_chain.addresses, user);
    sample.registers = put(&next, sample.registers, registers);
    sample.stack.next = put(&next, sample.stack.next, sample.stack.left);
    kept->fields = sample;
    return kept;
}
