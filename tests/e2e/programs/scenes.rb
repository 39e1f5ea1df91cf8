# Usage: scenes.rb SCENE SECONDS

def hot(count)
  total = i = 0
  (total += i * i; i += 1) while i < count # HOT
  total
end

# It counts CPU time, so that a busy machine does not make starting up the larger part.
def repeat(clock = Process::CLOCK_THREAD_CPUTIME_ID)
  stop = Process.clock_gettime(clock) + ARGV[1].to_f
  yield while Process.clock_gettime(clock) < stop
end

def outer
  repeat { hot(50_000) } # CALL
end

def first = repeat { hot(50_000) }
def second = repeat { hot(50_000) }
def threads = %i[first second].map { |name| Thread.new { Thread.current.name = name.to_s; send(name) } }.each(&:join)
def forks = (2.times { fork { outer; exit! } }; Process.waitall)
def deep(depth = 300) = depth.zero? ? outer : deep(depth - 1)
def compare = (hot(50_000); 0)
def callback = repeat { [1, 2].sort { compare } }

# The other thread reads without the lock, while this one holds it.
def unlocked
  file, text = File.open("/dev/urandom"), +""
  Thread.new { Thread.current.name = "unlocked"; loop { file.sysread(1 << 25, text) } }
  outer
end

def left = sleep
def right = sleep
def stuck
  both = %i[left right].map { |name| Thread.new { Thread.current.name = name.to_s; send(name) } }
  Thread.pass until both.all?(&:stop?)
  puts "ready"
  $stdout.flush
  sleep
end

# Long enough for the last line to be in the second block of the line table.
eval "def long\n#{"a = rand\n" * 300}outer\nend", binding, "long.rb"

def churn
  number = 0
  repeat do
    name = "f#{number += 1}"
    eval "def #{name} = hot(50_000)", binding, name
    File.write("/proc/self/comm", name)
    send(name)
    Object.remove_method(name)
    GC.start if (number % 4).zero?
  end
end

send(ARGV[0])
