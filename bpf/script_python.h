/* The steps through CPython's frames. See scripts.h. */
#pragma once

#include "bpf/scripts.h"

/* A field that is NO_FIELD reads as 0, since no read is made that far off. */
SCRIPT_INLINE __u64 optional_word(__u32 pid, const struct script_layout *layout, __u64 base,
                                  __u32 offset)
{
    const __u64 is_absent = mask_if_at_least(offset, NO_FIELD);
    __u64 word = 0;
    __u64 size = ~is_absent;
    __asm__ volatile("" : "+r"(size));
    script_read(pid, &word, size & sizeof word, base + offset);
    return word & layout->word_mask;
}

SCRIPT_INLINE void start_python(struct script_draft *walk, const struct script_layout *layout,
                                __u64 state)
{
    const __u32 pid = walk->record.pid;
    walk->python.file = walk->python.file_mark = 0;
    walk->call = optional_word(pid, layout, state, layout->thread_call);
    walk->frame = optional_word(pid, layout, state, layout->thread_frame) |
                  optional_word(pid, layout, walk->call, layout->call_frame);
}

SCRIPT_INLINE void read_object(__u32 pid, struct python_reader *reader, __u64 address, __u32 size)
{
    script_read(pid, reader->object, size % SCRIPT_OBJECT_BYTES, address);
}

/* In halves, since a 32-bit kernel's verifier wants each load aligned. */
SCRIPT_INLINE __u64 object_word(const struct python_reader *reader,
                                const struct script_layout *layout, __u32 offset)
{
    const volatile __u32 *halves = &reader->object[offset % SCRIPT_OBJECT_BYTES / 4];
    return (halves[0] | (__u64)halves[1] << 32) & layout->word_mask;
}

/* A field that is NO_FIELD reads as 0. */
SCRIPT_INLINE __u64 object_byte(const struct python_reader *reader, __u32 offset)
{
    return ((const __u8 *)reader->object)[offset % SCRIPT_OBJECT_BYTES] &
           ~mask_if_at_least(offset, NO_FIELD);
}

/* A text's hash follows its length. If it has none yet, its last bytes have to be read. */
SCRIPT_INLINE __u64 python_text_mark(__u32 pid, const struct script_layout *layout, __u64 text)
{
    __u64 head[2] = {0}, end[4] = {0};
    script_read(pid, head, sizeof head, text + layout->text_length);
    const __u64 length = head[0] & layout->word_mask;
    const __u64 is_wide = mask_if_set(layout->word_mask >> 32);
    const __u64 hash = (is_wide & head[1]) | (~is_wide & head[0] >> 32);
    const __u64 mark = script_mix(script_mix(script_mix(0, text), length), hash);
    if (hash != layout->word_mask)
        return mark;
    __u64 size = length < SCRIPT_MARKED_TEXT_BYTES ? length : SCRIPT_MARKED_TEXT_BYTES;
    __asm__ volatile("" : "+r"(size)); /* The verifier needs the mask that follows. */
    script_read(pid, end, (__u32)(size & SCRIPT_MARKED_TEXT_BYTES),
                text + layout->text_bytes + length - size);
    return script_mix(script_mix(script_mix(script_mix(mark, end[0]), end[1]), end[2]), end[3]);
}

/* Freed code soon gives its address, and its strings', to other code. So texts count too. */
SCRIPT_INLINE __u64 python_mark(__u32 pid, const struct script_layout *layout,
                                struct python_reader *reader, __u64 code)
{
    read_object(pid, reader, code, layout->code_bytes);
    const __u64 file = object_word(reader, layout, layout->code_file);
    if (file != reader->file) {
        reader->file = file;
        reader->file_mark = python_text_mark(pid, layout, file);
    }
    __u64 mark = script_mix(code, (__u32)object_word(reader, layout, layout->code_first_line));
    mark = script_mix(mark, *(volatile __u64 *)&reader->file_mark);
    mark = script_mix(
        mark, python_text_mark(pid, layout, object_word(reader, layout, layout->code_name)));
    const __u64 lines = object_word(reader, layout, layout->code_lines);
    const __u64 length = layout->code_has_length
                             ? object_word(reader, layout, layout->text_length)
                             : script_word(pid, layout, lines + layout->text_length);
    return script_mix(script_mix(mark, lines), length);
}

SCRIPT_INLINE void copy_python_frame(struct script_draft *walk, const struct script_layout *layout,
                                     struct script_frame *copy)
{
    const __u32 pid = walk->record.pid;
    const __u64 frame = walk->frame;
    struct python_reader *reader = &walk->python;
    read_object(pid, reader, frame, layout->frame_bytes);
    const __u64 is_entry =
        mask_if_at_least(object_byte(reader, layout->frame_entry), layout->least_entry);
    const __u64 is_shim = is_entry & mask_if_at_least(layout->entry_is_shim, 1);
    copy->anchor = is_entry & ((is_shim & frame) | (~is_shim & walk->call) | 1);
    walk->frame = object_word(reader, layout, layout->frame_previous);
    copy->position = object_word(reader, layout, layout->frame_position) & layout->position_mask;
    copy->code = object_word(reader, layout, layout->frame_code) & layout->code_mask & ~is_shim;
    if (is_entry)
        walk->call = optional_word(pid, layout, walk->call, layout->call_previous);
    if (*(volatile __u64 *)&copy->code)
        copy->mark = python_mark(pid, layout, reader, copy->code);
}
