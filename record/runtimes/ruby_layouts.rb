# Usage: RUBY ruby_layouts.rb >>ruby_layouts.inc
#
# Prints the row of the Ruby that runs it, for a version whose private headers are not at hand. It
# makes objects with known contents, and looks for those in its own memory. That Ruby must have its
# symbol table. On 3.3 and 3.4 it gives the same rows as layouts.sh.
require "objspace"

GC.disable
MEMORY = File.open("/proc/self/mem")
MAPS = File.readlines("/proc/self/maps")
LINE = 7001
BLOCK_FRAME = 0x22220001

def bytes(address, size)
  MEMORY.pread(size, address).ljust(size, "\0")
rescue SystemCallError, RangeError, EOFError
  "\0" * size
end

def word(address) = bytes(address, 8).unpack1("Q")
def half(address) = bytes(address, 4).unpack1("L")
def address_of(object) = ObjectSpace.dump(object)[/0x\h+/].hex
def holds?(object, text) = bytes(object + 24, text.size + 1) == "#{text}\0"

# The offset of the one word that passes the test.
def only(base, size)
  found = (0...size).step(8).select { |offset| yield word(base + offset) }
  found.size == 1 ? found[0] : abort("#{caller[0]} found #{found}")
end

def first_half(base, value, from = 0) = (from..).step(4).find { |at| half(base + at) == value }

def variable(name)
  range, *, path = MAPS.grep(/libruby/)[0].split
  word(range.hex + IO.popen(["nm", path], &:read)[/^(\h+) . #{name}$/, 1].hex)
end

def objects
  long, short, array = address_of("x" * 5000), address_of("short".dup), address_of([7] * 5000)
  { TEXT_POINTER: only(long, 40) { |value| bytes(value, 5000) == "x" * 5000 },
    TEXT_BYTES: bytes(short, 40).index("short"),
    ARRAY_POINTER: only(array, 40) { |value| word(value) == 7 * 2 + 1 },
    TEXT_LENGTH: only(long, 32) { |value| value == 5000 } }
end

# A context starts with its stack, that stack's words, and its frame.
def context?(at)
  word(at + 8) * 8 == RubyVM::DEFAULT_PARAMS[:thread_vm_stack_size] &&
    (word(at + 16) - word(at)).between?(1, word(at + 8) * 8)
end

def threads
  ractor = variable("ruby_single_main_ractor")
  running = only(ractor, 480) { |value| context?(value) }
  context = word(ractor + running)
  native = Range.new(*MAPS.grep(/\[stack\]/)[0].split(/[- ]/).first(2).map(&:hex))
  top = bytes(context, 200).unpack("Q*").grep(native).max
  limit = Process.getrlimit(:STACK)[0]
  # The list's head leads to the only thread, which starts with the way back.
  list = (0..480).step(8).find do |at|
    thread = bytes(word(ractor + at), 64).unpack("Q*")
    thread[0] == ractor + at && thread.include?(context)
  end
  [context,
   { MAIN_RACTOR: only(variable("ruby_current_vm_ptr"), 64) { |value| value == ractor },
     RUNNING: running, THREADS: list,
     THREAD_CONTEXT: only(word(ractor + list), 64) { |value| value == context },
     NATIVE_TOP: only(context, 200) { |value| value == top },
     NATIVE_SIZE: only(context, 200) { |value| value.between?(limit / 2, limit) },
     STACK: 0, STACK_WORDS: 8, FRAME: 16 }]
end

# Two frames of the code are next to each other on the stack.
def frames(context, code, body, words)
  stack_end = word(context) + word(context + 8) * 8
  outer, inner = (stack_end - 8).step(word(context + 16), -8).select { |at| word(at) == code }
  size = outer - inner
  frame = inner - (inner - stack_end) % size
  inside = ->(value, start) { (value - start).between?(1, words * 8) }
  start = only(body, 24) { |value| bytes(frame, 8).unpack("Q").any? { |at| inside[at, value] } }
  [start,
   { FRAME_SIZE: size,
     FRAME_LOCALS: only(frame, size) { |value| word(value) & 0x7fff0001 == BLOCK_FRAME },
     FRAME_CODE: inner - frame,
     FRAME_POSITION: only(frame, size) { |value| inside[value, word(body + start)] } }]
end

def lines(body, words)
  is_line = ->(at) { half(at).between?(LINE, LINE + 3) }
  rank = ->(table, at) { word(table + at / 9 * 8) >> at % 9 * 7 & 0x7f }
  entries = only(body, 160) { |value| is_line[value] }
  ranks = only(body, 160) do |table|
    rank[table, 0] == 1 &&
      (1...words).all? { |at| (rank[table, at] - rank[table, at - 1]).between?(0, 1) }
  end
  { BODY_ENTRIES: entries,
    BODY_ENTRY_COUNT: first_half(body, rank[word(body + ranks), words - 1], entries),
    BODY_RANKS: ranks,
    ENTRY_SIZE: (4..).step(4).find { |size| is_line[word(body + entries) + size] } }
end

def measure(block)
  sequence = RubyVM::InstructionSequence.of(block)
  code = ObjectSpace.reachable_objects_from(sequence).last.inspect[/0x\h+/].hex
  words = sequence.to_a.last.grep(Array).sum(&:size)
  is_label = ->(value) { holds?(value, sequence.label) }
  body_at = only(code, 24) { |value| bytes(value, 160).unpack("Q*").any?(&is_label) }
  body = word(code + body_at)
  context, thread_fields = threads
  start, frame_fields = frames(context, code, body, words)
  path = only(body, 160) { |value| holds?(value, "made.rb") || holds?(word(value + 16), "made.rb") }
  { VERSION: RUBY_VERSION.split(".").then { |major, minor| major.to_i * 100 + minor.to_i },
    MACHINE: half(MAPS[0].hex + 18) & 0xffff, **thread_fields, **frame_fields, CODE_BODY: body_at,
    BODY_WORDS: first_half(body, words), BODY_INSTRUCTIONS: start, BODY_PATH: path,
    BODY_LABEL: only(body, 160, &is_label), BODY_FIRST_LINE: first_half(body, LINE),
    **lines(body, words), **objects }
end

block = eval("proc do |own, again|\nagain ?\nown.call(own, false) :\nmeasure(own) end",
             binding, "made.rb", LINE)
row = block.call(block, true).map { |name, value| "[#{name}]=#{value}" }.join(", ")
puts "{{#{row}}},".gsub(/(.{1,99})( |$)/, "\\1\n")
