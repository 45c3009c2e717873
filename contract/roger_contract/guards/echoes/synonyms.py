"""Wordings that mean the same, each with the one that stands for them all."""

# Each line is the usual wording, and then others for it. Only what no one would offer as a correction belongs here:
# not "released" for "deployed", "should" for "must", or a word in another tense.
_SYNONYMS = """
is = are | am | are both
was = were
has = have
a = an
a-few = a few
a-little = a little
is not = isn't | aren't
was not = wasn't | weren't
has not = hasn't | haven't
did not = didn't
not = don't | doesn't | do not | does not
will not = won't
can not = can't | cannot | is unable to | are unable to
could not = couldn't
should not = shouldn't
must not = mustn't
no, = no : | no , | no ;
it is = it's | that's | that is | this is
we is = we're
they is = they're
you is = you're
we has = we've
we will = we'll
it will = it'll
i is = i'm | I'm
i has = i've | I've
i will = i'll | I'll
i would = i'd | I'd
is = there is | there are | there's | is at | are at | is set to | are set to | sits at | stands at
will = is going to | are going to
must = has to | have to | needs to | need to
can = is able to | are able to
and = & | plus | as well as | along with
but = however | although | whereas
because = , since | this is because | that's because
due-to = due to | because of | owing to | as a result of
therefore = , so | ; so | and so | which is why | that's why | that is why | this is why
therefore = as a result | hence | thus
so-that = so that | , so that
then = and then | after that | followed by | afterwards
before = prior to | ahead of
once = as soon as
if = as long as | so long as | provided that
until = till
to = in order to
in production = on production | on prod
in staging = on staging
in CI = on CI
via = through | by way of
instead of = rather than | in place of
except = except for | apart from | other than
for-now = for now | for the time being | for the moment | temporarily
now = right now | at the moment | at present
maybe = perhaps
probably = likely | most likely
about = roughly | approximately | around | approx | ~
over = more than | greater than | above
under = less than | fewer than | below
every = each
nobody = no one | no-one
everyone = everybody
nightly = every night | each night
daily = every day | once a day
hourly = every hour | once an hour
needs = need | requires | require
uses = is using | are using | makes use of
pass = passes | passing | passed | green | succeeds
pass = succeed | succeeded | is passing | are passing | is green | are green
fail = fails | failing | red | is failing | are failing | is red | are red
works = is working | are working
done = finished | complete | completed | wrapped up
fixed = resolved | repaired
merged = landed
removed = deleted
remove = delete
removes = deletes
disabled = turned off | switched off
enabled = turned on | switched on
disable = turn off | switch off
enable = turn on | switch on
started = began | begun | kicked off
starts = begins | kicks off
start = begin | kick off
increased = raised | bumped | went up | rose
decreased = lowered | reduced | went down | fell
happens = occurs
happened = occurred
reproduces = repros
causes = leads to | results in | is causing
contains = includes
omits = leaves out
lacks = is missing | are missing
allowed = permitted
left = remaining
keep = stick with | stay with
keeping = sticking with | staying with
stays = remains
shows = displays
comes from = stems from | originates in
waiting for = waiting on | awaiting
blocked by = blocked on
unchanged = untouched
identical = the same
large = big
larger = bigger
faster = quicker
wrong = incorrect
problem = issue
problems = issues
production = prod
database = db | DB
repository = repo
config = configuration
docs = documentation
directory = folder | dir
dependency = dep
dependencies = deps
environment = env
variable = var
deploy = deployment
application = app
maximum = max
PR = pull request | pr
e2e = end-to-end
% = percent | per cent
ms = milliseconds
s = seconds | secs | sec
minutes = mins | min
h = hours | hrs
"""
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"

SYNONYMS = {
    **{word: [str(number)] for number, word in enumerate(_NUMBERS.split())},
    **{f"on {day}": [day] for day in _DAYS.split()},
    **{
        other: usual.split()
        for usual, others in (line.split(" = ") for line in _SYNONYMS.strip().splitlines())
        for other in others.split(" | ")
    },
}
