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

/* Both are small. */
SCRIPT_INLINE __u64 lesser_of(__u64 one, __u64 other)
{
    return one ^ ((one ^ other) & mask_if_at_least(one, other));
}

/* Mixes in the first `size` bytes of `words`, which is at most SCRIPT_MARKED_BYTES. */
SCRIPT_INLINE __u64 mix_content(__u64 mark, const volatile __u64 *words, __u64 size)
{
    const __u64 whole = (size & SCRIPT_MARKED_BYTES) / sizeof *words;
    mark = script_mix(mark, words[whole] & ((1ULL << size % sizeof *words * 8) - 1));
#ifdef __bpf__
#pragma unroll
#endif
    for (__u32 i = 0; i < SCRIPT_MARKED_BYTES / sizeof *words; i++)
        mark = script_mix(mark, words[i] & mask_if_at_least(whole, i + 1));
    return mark;
}

/* A text's hash and state follow its length. If it has no hash yet, its end has to be read. */
SCRIPT_INLINE __u64 python_text_mark(__u32 pid, const struct script_layout *layout,
                                     struct python_reader *reader, __u64 text)
{
    volatile __u64 *head = reader->content;
    script_read(pid, reader->content, 3 * sizeof *head, text + layout->text_length);
    const __u64 length = head[0] & layout->word_mask;
    const __u64 is_wide = mask_if_set(layout->word_mask >> 32);
    const __u64 hash = (is_wide & head[1]) | (~is_wide & head[0] >> 32);
    const __u64 mark = script_mix(script_mix(script_mix(0, text), length), hash);
    if (hash != layout->word_mask)
        return mark;
    const __u64 state = ((is_wide & head[2]) | (~is_wide & head[1])) >> layout->state_shift % 32;
    const __u64 bytes = (__u32)length * (state & PYTHON_TEXT_UNIT);
    const __u64 end = text + layout->text_bytes + bytes +
                      (layout->unicode_gap & ~mask_if_set(state & PYTHON_TEXT_IS_ASCII));
    const __u64 size = lesser_of(bytes, SCRIPT_MARKED_BYTES) & SCRIPT_MARKED_BYTES;
    script_read(pid, reader->content, (__u32)size, end - size);
    return mix_content(mark, reader->content, size);
}

/* Its size and its start come in one read, which must not run into a page that may be absent. */
SCRIPT_INLINE __u64 python_lines_mark(__u32 pid, const struct script_layout *layout,
                                      struct python_reader *reader, __u64 lines)
{
    const __u32 gap = layout->bytes_gap & SCRIPT_HEAD_BYTES;
    const __u64 start = lines + layout->text_length;
    const __u64 room = SCRIPT_NULL_BYTES - (start + gap) % SCRIPT_NULL_BYTES;
    const __u64 most = lesser_of(room, SCRIPT_MARKED_BYTES) & SCRIPT_MARKED_BYTES;
    script_read(pid, reader->content, gap + (__u32)most, start);
    const __u64 size = (__u32) * (volatile __u64 *)reader->content;
    return mix_content(script_mix(lines, size), reader->content + gap / sizeof(__u64),
                       lesser_of(size, most));
}

/* Freed code soon gives its address, and its parts', to other code. So their contents count too. */
SCRIPT_INLINE __u64 python_mark(__u32 pid, const struct script_layout *layout,
                                struct python_reader *reader, __u64 code)
{
    read_object(pid, reader, code, layout->code_bytes);
    const __u64 file = object_word(reader, layout, layout->code_file);
    if (file != reader->file) {
        reader->file = file;
        reader->file_mark = python_text_mark(pid, layout, reader, file);
    }
    __u64 mark = script_mix(code, (__u32)object_word(reader, layout, layout->code_first_line));
    mark = script_mix(mark, *(volatile __u64 *)&reader->file_mark);
    const __u64 name = object_word(reader, layout, layout->code_name);
    mark = script_mix(mark, python_text_mark(pid, layout, reader, name));
    const __u64 lines = object_word(reader, layout, layout->code_lines);
    return script_mix(mark, python_lines_mark(pid, layout, reader, lines));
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
