/*
 * Runs in the kernel just before each sample is taken, and copies the Python frames of the thread
 * into the sample's buffer. It copies the names and line tables too, each time. A moment later a
 * code object may be freed, and another one may have its address.
 *
 * The thread waits meanwhile, and a read of its memory costs much the same at any small size. So
 * each struct is read at once, and a code object that recurs in the stack is copied only once.
 */
#include "record/python/walk.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MOST_THREADS 2048
#define FULL_PIECE 8192
#define LARGEST_COPY 1024
#define SMALLEST_PAGE 4096
#define USUAL_NAME 64
#define USUAL_LINE_TABLE 352
#define LARGEST_FRAME \
    (sizeof(struct python_frame) + 2 * LONGEST_PYTHON_TEXT + LONGEST_LINE_TABLE + 8)
/* From 3.12 on, each call of the loop begins with a frame on the C stack that has this owner. */
#define OWNED_BY_LOOP 3

/* The kernel gives the helpers that are used here only to a program that declares this. */
char LICENSE[] SEC("license") = "GPL";

/* libbpf finds where these members lie in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
    unsigned long start_code, end_code, start_stack;
};

struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};

struct task_struct {
    struct mm_struct *mm;
    struct thread_struct thread;
};
#pragma clang attribute pop

/* Some of the process's memory. */
struct copy {
    __u64 start, end;
    __u8 bytes[LARGEST_COPY];
};

/* The kernel allows it 32 KiB. */
struct walk {
    struct python_interpreter python;
    __u64 thread_pointer, interpreter, thread, frame, cframe;
    __u64 codes[PYTHON_CODE_SLOTS], last_file;
    struct copy of_frames, of_code, of_object;
    __u64 is_skewed;
    struct python_piece piece;
    __u8 frames[FULL_PIECE + LARGEST_FRAME];
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __uint(key_size, sizeof(struct python_key));
    __uint(value_size, sizeof(struct python_interpreter));
} processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct walk));
} walks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(int));
} outputs SEC(".maps");

/* What cannot be read is zero. */
static __always_inline __u64 read_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

static __always_inline struct walk *current_walk(void)
{
    __u32 only = 0;
    return bpf_map_lookup_elem(&walks, &only);
}

/* The barriers keep the compiler from proving the bound in a way that the verifier cannot see. */
static __always_inline __u64 at_most(__u64 number, __u64 most)
{
    asm volatile("" : "+r"(number));
    if (number > most)
        number = most;
    asm volatile("" : "+r"(number));
    return number;
}

static __always_inline void read_range(struct copy *copy, __u64 start, __u64 end)
{
    copy->start = start;
    copy->end = end;
    bpf_probe_read_user(copy->bytes, at_most(end - start, LARGEST_COPY), (void *)start);
}

/* What the copy holds at an address of the process. */
#define COPIED(type, copy, address)  \
    (*(const type *)((copy)->bytes + \
                     at_most((address) - (copy)->start, LARGEST_COPY - sizeof(type))))

/* Reads the head of a string or of bytes, and as much of a usual content as its page holds. */
static __always_inline void read_object(struct walk *walk, __u64 start, __u64 content, __u64 usual)
{
    read_range(&walk->of_object, start, content + at_most(-content % SMALLEST_PAGE, usual));
}

/*
 * Returns false if the content cannot be read. If it came with the head, all `usual` bytes are
 * moved, which is quicker than asking the kernel to move the right number.
 */
static __always_inline bool copy_content(struct walk *walk, __u8 *to, __u64 content, __u64 size,
                                         __u64 usual)
{
    const struct copy *copy = &walk->of_object;
    if (content + size > copy->end)
        return !bpf_probe_read_user(to, size, (void *)content);
    const __u8 *from = copy->bytes + at_most(content - copy->start, LARGEST_COPY - usual);
#pragma unroll
    for (__u64 at = 0; at < usual; at += sizeof(__u64))
        *(volatile __u64 *)(to + at) = *(const __u64 *)(from + at);
    return true;
}

/* From 3.11 on, most frames lie just after their callers, so one read serves many. */
static __always_inline void read_frame(struct walk *walk)
{
    __u64 start = walk->frame, end = start + walk->python.frame_size;
    if (start >= walk->of_frames.start && end <= walk->of_frames.end)
        return;
    /* The page before may not be mapped. */
    if (walk->python.layout.minor >= 11)
        start -= at_most(start % SMALLEST_PAGE, LARGEST_COPY - walk->python.frame_size);
    read_range(&walk->of_frames, start, end);
}

/*
 * Looks at one more thread state, and returns 0 when the search is over. This function and the next
 * are not static, so that the verifier checks each only once.
 */
__noinline int find_thread(void)
{
    struct walk *walk = current_walk();
    if (!walk || !walk->interpreter)
        return 0;
    const struct python_layout *layout = &walk->python.layout;
    __u64 thread = walk->thread ? read_word(walk->thread + layout->thread_next)
                                : read_word(walk->interpreter + layout->threads_head);
    walk->thread = thread;
    if (!thread)
        walk->interpreter = read_word(walk->interpreter + layout->interpreter_next);
    /* The id is pthread_self(), which lies at the thread pointer or a little below it. */
    if (!thread || walk->thread_pointer - read_word(thread + layout->thread_id) >= 4096)
        return 1;
    walk->cframe = layout->thread_cframe ? read_word(thread + layout->thread_cframe) : 0;
    walk->frame = layout->thread_frame ? read_word(thread + layout->thread_frame)
                                       : read_word(walk->cframe + layout->cframe_frame);
    return !walk->frame;
}

/* Returns the size, and sets *width unless the string cannot be read. */
static __always_inline __u64 copy_text(struct walk *walk, __u64 text, __u8 *to, __u8 *width)
{
    const __u64 compact = 1 << 5, ascii = 1 << 6;
    const struct python_layout *layout = &walk->python.layout;
    read_object(walk, text, text + layout->text_data, USUAL_NAME);
    __u64 state = COPIED(__u8, &walk->of_object, text + layout->text_state), kind = state >> 2 & 7;
    __u64 length = COPIED(__u64, &walk->of_object, text + layout->text_length);
    __u64 size = at_most(length * kind, LONGEST_PYTHON_TEXT);
    /* Other strings have two more words before their characters, and until 3.11 three. */
    __u64 data = text + layout->text_data + (state & ascii ? 0 : layout->minor < 12 ? 24 : 16);
    if (!(state & compact) || !copy_content(walk, to, data, size, USUAL_NAME))
        return 0;
    *width = kind;
    return size;
}

static __always_inline __s32 read_instruction(const struct walk *walk, __u64 code)
{
    const struct python_layout *layout = &walk->python.layout;
    __u64 position = COPIED(__u64, &walk->of_frames, walk->frame + layout->frame_instruction);
    if (layout->minor >= 11)
        return position - code - layout->code_instructions;
    return layout->minor == 10 ? (__s32)position * 2 : (__s32)position;
}

/* Returns how many bytes follow the frame. */
static __always_inline __u64 copy_code(struct walk *walk, __u64 code, struct python_frame *frame)
{
    const struct python_layout *layout = &walk->python.layout;
    __u8 *to = (__u8 *)(frame + 1), width = 0;
    frame->first_line = COPIED(__s32, &walk->of_code, code + layout->code_first_line);
    __u64 size =
        copy_text(walk, COPIED(__u64, &walk->of_code, code + layout->code_name), to, &width);
    frame->name_size = size;
    frame->name_width = width;
    __u64 file = COPIED(__u64, &walk->of_code, code + layout->code_file);
    if (file == walk->last_file) {
        frame->flags |= FRAME_REPEATS_FILE;
    } else {
        width = 0;
        frame->file_size = copy_text(walk, file, to + size, &width);
        frame->file_width = width;
        size = at_most(size + frame->file_size, 2 * LONGEST_PYTHON_TEXT);
    }
    __u64 lines = COPIED(__u64, &walk->of_code, code + layout->code_lines);
    read_object(walk, lines, lines + layout->bytes_data, USUAL_LINE_TABLE);
    __u64 lines_size =
        at_most(COPIED(__u64, &walk->of_object, lines + layout->bytes_size), LONGEST_LINE_TABLE);
    if (!copy_content(walk, to + size, lines + layout->bytes_data, lines_size, USUAL_LINE_TABLE))
        lines_size = 0;
    frame->lines_size = lines_size;
    walk->last_file = file;
    return size + lines_size;
}

/* In 3.10 and 3.11, each call links a struct on the C stack. The last is in the thread state. */
static __always_inline void end_call(struct walk *walk, struct python_frame *frame)
{
    frame->flags |= FRAME_ENDS_CALL;
    if (!walk->cframe)
        return;
    frame->anchor = walk->cframe;
    walk->cframe = read_word(walk->cframe + walk->python.layout.cframe_previous);
    walk->is_skewed |= !walk->cframe;
}

static __always_inline void send_piece(void *context, struct walk *walk, __u8 ending)
{
    walk->piece.ending = ending;
    bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &walk->piece,
                          sizeof walk->piece + at_most(walk->piece.size, sizeof walk->frames));
    walk->piece.size = walk->piece.is_first = 0;
}

/* Copies one more frame. Returns 0 if none can be read, and 2 if the piece is full. */
__noinline int copy_frame(void)
{
    struct walk *walk = current_walk();
    if (!walk || !walk->frame)
        return 0;
    const struct python_layout *layout = &walk->python.layout;
    struct python_frame *frame = (void *)(walk->frames + at_most(walk->piece.size, FULL_PIECE));
    __builtin_memset(frame, 0, sizeof *frame);
    read_frame(walk);
    __u64 mark =
        layout->frame_mark ? COPIED(__u8, &walk->of_frames, walk->frame + layout->frame_mark) : 1;
    __u64 size = 0;
    if (layout->minor >= 12 && mark >= OWNED_BY_LOOP) {
        frame->flags = FRAME_ENDS_CALL;
        frame->anchor = walk->frame;
    } else {
        /* From 3.14 on, the low bits of a reference are flags. */
        __u64 code = COPIED(__u64, &walk->of_frames, walk->frame + layout->frame_code) & ~7ULL;
        frame->flags = FRAME_HAS_CODE;
        frame->instruction = read_instruction(walk, code);
        __u64 slot =
            at_most(code * 0x9e3779b97f4a7c15 >> (64 - PYTHON_CODE_BITS), PYTHON_CODE_SLOTS - 1);
        frame->slot = slot;
        if (code && code == walk->codes[slot]) {
            frame->flags |= FRAME_REPEATS_CODE;
        } else {
            read_range(&walk->of_code, code, code + walk->python.code_size);
            if (COPIED(__u64, &walk->of_code, code + layout->object_type) != walk->python.code_type)
                return 0;
            size = copy_code(walk, code, frame);
            walk->codes[slot] = code;
        }
        if (layout->minor < 12 && mark)
            end_call(walk, frame);
    }
    walk->piece.size += (sizeof *frame + size + 7) & ~7ULL;
    walk->frame = COPIED(__u64, &walk->of_frames, walk->frame + layout->frame_previous);
    return walk->piece.size > FULL_PIECE ? 2 : 1;
}

static __always_inline __u8 ending_of(const struct walk *walk)
{
    const struct python_layout *layout = &walk->python.layout;
    if (walk->frame)
        return PYTHON_CUT;
    return layout->minor < 12 &&
                   (walk->is_skewed || read_word(walk->cframe + layout->cframe_previous))
               ? PYTHON_WHOLE_WITHOUT_ANCHORS
               : PYTHON_WHOLE;
}

/* The result says that the sample is to be taken. */
SEC("perf_event")
int walk_python(void *context)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    struct python_key key = {BPF_CORE_READ(memory, start_code), BPF_CORE_READ(memory, end_code),
                             BPF_CORE_READ(memory, start_stack)};
    const struct python_interpreter *python = bpf_map_lookup_elem(&processes, &key);
    struct walk *walk = python ? current_walk() : 0;
    if (!python || !walk)
        return 1;
    walk->python = *python;
    walk->thread_pointer = bpf_core_field_exists(task->thread.fsbase)
                               ? BPF_CORE_READ(task, thread.fsbase)
                               : BPF_CORE_READ(task, thread.uw.tp_value);
    walk->interpreter = read_word(python->runtime + python->layout.interpreters_head);
    walk->thread = walk->frame = walk->cframe = walk->last_file = 0;
    __builtin_memset(walk->codes, 0, sizeof walk->codes);
    walk->is_skewed = walk->of_frames.end = 0;
    walk->piece = (struct python_piece){.minor = python->layout.minor, .is_first = 1};
    for (int i = 0; i < MOST_THREADS && find_thread(); i++)
        continue;
    /* Without a piece, the recorder marks the stack if it shows the interpreter's loop. */
    if (!walk->frame)
        return 1;
    for (int i = 0, step; i < MOST_PYTHON_FRAMES && (step = copy_frame()); i++)
        if (step == 2)
            send_piece(context, walk, PYTHON_GOES_ON);
    send_piece(context, walk, ending_of(walk));
    return 1;
}
