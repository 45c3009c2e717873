"""The English that the echo guard knows. Its sets hold words as they are after `SYNONYMS` has been applied."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CONDITIONS = "if unless when whenever once until while assuming provided except"

TIMES = _set("after before since")
PREPOSITIONS = TIMES | _set(
    f"{_CONDITIONS} in on at for from to with without by of during under over into as within via due-to for-now"
)
LINKS = PREPOSITIONS | {"and"}
PRONOUNS = _set("it its they them their this these those which there here neither same former latter")
FIRST_PERSON = _set("i me my mine myself")
PARTICIPLES = _set("done built rebuilt run set cut sent written taken frozen broken found made kept lost put split")
MODALS = _set("will would can could should must may might")
VERBS = MODALS | _set("is was has had does did needs pass fail failed works takes uses returns looks went took broke")
SEQUENCE = _set("first second third then next last finally afterwards later step order")

# What follows one of these in its sentence may not be so.
HEDGES = _set(
    f"{_CONDITIONS} maybe probably possibly might may could either or whether think thinks thought suspect guess "
    "believe doubt say says said claim claims seems like suppose hope assume assumed expect expected ensure check "
    "verify sure"
)
# A statement with one of these may limit, or take back, the others in its post and those before.
CAVEATS = _set(
    "if unless once until assuming provided except but though only first wait pending otherwise maybe probably might "
    "actually sorry wrong correction scratch ignore instead unverified untested unconfirmed guess theory hypothesis "
    "must before plan proposal idea option goal expected previously yesterday tomorrow caveat"
)
# A later post with one of these may have changed what is so, even if it has no word in common.
CHANGES = _set(
    "no not nope never now again back fixed reverted revert undo undone restarted restored recovered retrying "
    "rerunning changed switched moved cancelled stopped broke broken failed done pushed hold disagree"
)

# A restatement may leave these out, but not add them.
OMISSIBLE = _set("also already still just successfully very really currently both please")
LABELS = frozenset({"root cause", "cause", "decision", "result", "results", "finding", "problem", "good news"})

_WHO = r"(@\S+|you|everyone|others)"
_SAID = "(said|noted|mentioned|stated|reported|discussed|agreed|explained|described|found|pointed out|says|put it)"
_REFERENCE = (
    rf"(as|like) ({_WHO} |i |was )?(already |just |previously )?{_SAID}( above| earlier| before| already| by @\S+)?"
    r"|(as )?per (@\S+|the (above|thread|message above))|as above|for (the record|visibility|reference|clarity|awareness)"
    r"|for (anyone|those) (just )?(catching up|joining|following along|who missed it)|in case (anyone|you) missed it"
    r"|to make sure (we're|we are|everyone's|everyone is) (all )?(aligned|on the same page)"
    r"|fyi|in (other words|short|summary|brief|a nutshell)|(just )?so (we're|we are|everyone's|everyone is|it's) "
    r"(all )?(clear|aligned|aware|on the same page)|(just )?so (everyone|you) knows?"
)
_RESTATING = (
    r"(confirming|noting|reiterating|repeating|echoing|restating|recapping|summari[sz]ing|summing up|flagging"
    r"|seconding|relaying|underlining|highlighting|acknowledging"
    r"|(to|let me) (confirm|recap|reiterate|summari[sz]e|sum( it)? up|repeat|restate|echo|second|underline))"
    rf"( (this|that|it|the (above|thread|plan|finding|status|decision|discussion|point)|@\S+( point)?|what {_WHO} {_SAID}"
    r"|where (we are|things stand)))?( back| here| again| so far)?( for (the record|visibility|everyone|the room|clarity))?"
)
_SUMMARY = (
    r"(a |as a )?(quick |short |brief |friendly |current |overall )?(summary|recap|reminder|note|status( update| summary"
    r"| recap)?|update|tl;dr|tldr|heads[- ]up|takeaways?|bottom line|psa|roundup)"
    r"( so far| of the (above|thread)| (for |to )?(all|everyone|team|the room))?|where (we are|things stand)|state of play"
)
_AGREEMENT = (
    r"(i |we )?(fully |totally |completely )?(agreed?|concur)( with (@\S+|you|this|that|the above))?( here)?"
    r"|\+1( to (this|that|@\S+))?|(that's |that is |you're |you are |@\S+ is )?(exactly )?(right|correct|true)"
    r"|exactly|precisely|indeed|absolutely|definitely|confirmed|seconded|yes|yep|yeah|yup|sure|fair enough|all right"
    r"|(good|great|nice|fair) (point|catch|call|find|news)( @\S+)?|(thanks|thank you) @\S+|spot on"
    r"|(that )?sounds right|that tracks|couldn't agree more|well (said|put|spotted)|(good|great|nice) (summary|analysis)"
    r"|no (objections?|disagreement)( here| from me)?|same page|i'm with (you|@\S+)( on (this|that))?|totally|100 %"
    r"|(good|great|glad|nice|happy) to (see|hear|know)|my understanding is|worth (repeating|noting|remembering)"
    r"|to be clear|put (differently|simply|another way)|long story short|basically|essentially|again|remember|so"
)
_ANSWER = r"@\S+( ,)? (right|yes|yep|yeah|exactly|got it|thanks|understood|makes sense|good (catch|point|call))"
OPENING = re.compile(f"(just )?({_REFERENCE}|{_RESTATING}|{_SUMMARY}|{_AGREEMENT}|{_ANSWER})")
OPENING_WORDS = _set(", ; so and also fyi basically essentially yep yeah ok okay +1 confirming noting agreed")
CLOSING = re.compile(f"{_REFERENCE}|agreed|indeed|got it|noted|understood|makes sense|thanks( all)?")

# Each line is the usual wording, and then others for it. Only what no one would offer as a correction belongs here:
# not "released" for "deployed", "should" for "must", or a word in another tense.
_SYNONYMS = """
is = are, am
was = were
has = have
a = an
a-few = a few
a-little = a little
is not = isn't, aren't
was not = wasn't, weren't
has not = hasn't, haven't
did not = didn't
not = don't, doesn't, do not, does not
will not = won't
can not = can't, cannot, is unable to, are unable to
could not = couldn't
should not = shouldn't
must not = mustn't
no, = no :, no ,, no ;
it is = it's, that's, that is, this is
we is = we're
they is = they're
you is = you're
we has = we've
we will = we'll
it will = it'll
i is = i'm, I'm
i has = i've, I've
i will = i'll, I'll
i would = i'd, I'd
is = there is, there are, there's, is at, are at, is set to, are set to, sits at, stands at
will = is going to, are going to
must = has to, have to, needs to, need to
can = is able to, are able to
and = &, plus, as well as, along with
but = however, although, whereas
because = , since, this is because, that's because
due-to = due to, because of, owing to, as a result of
therefore = , so, ; so, and so, which is why, that's why, that is why, this is why, as a result, hence, thus
so-that = so that, , so that
then = and then, after that, followed by, afterwards
before = prior to, ahead of
once = as soon as
if = as long as, so long as, provided that
until = till
to = in order to
in production = on production, on prod
in staging = on staging
in CI = on CI
, no = with no
via = through, by way of
instead of = rather than, in place of
except = except for, apart from, other than
for-now = for now, for the time being, for the moment, temporarily
now = right now, at the moment, at present
maybe = perhaps
probably = likely, most likely
about = roughly, approximately, around, approx, ~
more than = greater than
less than = fewer than
every = each
nobody = no one, no-one
everyone = everybody
nightly = every night, each night
daily = every day, once a day
hourly = every hour, once an hour
needs = need, requires, require
uses = is using, are using, makes use of
pass = passes, passing, passed, green, succeeds, succeed, succeeded, is passing, are passing, is green, are green
fail = fails, failing, red, is failing, are failing, is red, are red
works = is working, are working
done = finished, complete, completed, wrapped up
fixed = resolved, repaired
merged = landed
removed = deleted
remove = delete
removes = deletes
disabled = turned off, switched off
enabled = turned on, switched on
disable = turn off, switch off
enable = turn on, switch on
started = began, begun, kicked off
starts = begins, kicks off
start = begin, kick off
increased = raised, bumped, went up, rose
decreased = lowered, reduced, went down, fell
happens = occurs
happened = occurred
reproduces = repros
causes = leads to, results in, is causing
contains = includes
omits = leaves out
lacks = is missing, are missing
allowed = permitted
left = remaining
keep = stick with, stay with
keeping = sticking with, staying with
stays = remains
shows = displays
comes from = stems from, originates in
waiting for = waiting on, awaiting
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
database = db, DB
repository = repo
config = configuration
docs = documentation
directory = folder, dir
dependency = dep
dependencies = deps
environment = env
variable = var
deploy = deployment
application = app
maximum = max
PR = pull request, pr
e2e = end-to-end
% = percent, per cent
ms = milliseconds
s = seconds, secs, sec
minutes = mins, min
h = hours, hrs
"""
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"

SYNONYMS = {word: [str(number)] for number, word in enumerate(_NUMBERS.split())} | {
    other: usual.split()
    for usual, others in (line.split(" = ") for line in _SYNONYMS.strip().splitlines())
    for other in re.split(r"(?<=\S), ", others)
}
