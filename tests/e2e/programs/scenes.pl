# Usage: scenes.pl SCENE SECONDS
use strict;
use Time::HiRes qw(clock_gettime CLOCK_THREAD_CPUTIME_ID);

# It counts CPU time, so that a busy machine does not make starting up the larger part.
sub used { clock_gettime(CLOCK_THREAD_CPUTIME_ID) }
my $stop = used() + $ARGV[1];

sub hot {
    my $total = 0;
    $total += $_ * $_ for 1 .. 50000; # HOT
}

sub outer {
    eval { hot() while used() < $stop }; # CALL
}

sub forks {
    for (1, 2) { fork or outer(), exit }
    1 while wait > 0;
}

sub deep { my $depth = shift // 300; $depth ? deep($depth - 1) : outer() }
sub compare { hot(); 0 }
sub callback { my @sorted; @sorted = sort compare 1, 2 while used() < $stop }

sub unlocked {
    require threads;
    my $thread = threads->create(sub { rename_thread("unlocked"); 1 while used() < $stop });
    outer();
    $thread->join;
}

sub rename_thread {
    open my $file, ">", "/proc/thread-self/comm" or die;
    print $file shift;
}

sub churn {
    for (my $number = 1; used() < $stop; $number++) {
        eval "#line 1 f$number\nsub f$number { hot() }";
        rename_thread("f$number");
        main->can("f$number")->();
        delete $::{"f$number"};
    }
}

main->can($ARGV[0])->();
