"""Phrases that open or close a sentence and add nothing to it. They are matched as lower-case tokens, with spaces."""

import re

_WHO = r"(@\S+|you|everyone|others)"
_WE_ARE = "(we're|we are|everyone's|everyone is|it's)( all)?"
_SAID = "(said|noted|mentioned|stated|reported|discussed|agreed|explained|described|found|pointed out|says|put it)"

_REFERENCE = (
    rf"(as|like) ({_WHO} |i |was )?(already |just |previously )?{_SAID}( above| earlier| before| already| by @\S+)?"
    r"|(as )?per (@\S+|the (above|thread|message above))|as above|fyi|in (other words|short|summary|brief|a nutshell)"
    "|for (the record|visibility|reference|clarity|awareness)|in case (anyone|you) missed it"
    "|for (anyone|those) (just )?(catching up|joining|following along|who missed it)"
    f"|(just )?(so|to make sure) ({_WE_ARE} (clear|aligned|aware|on the same page)|(everyone|you) knows?)"
)
_RESTATING = (
    "(confirming|noting|reiterating|repeating|echoing|restating|recapping|summari[sz]ing|summing up|flagging"
    "|seconding|relaying|underlining|highlighting|acknowledging"
    "|(to|let me) (confirm|recap|reiterate|summari[sz]e|sum( it)? up|repeat|restate|echo|second|underline))"
    r"( (this|that|it|the (above|thread|plan|finding|status|decision|discussion|point)|@\S+( point)?"
    f"|what {_WHO} {_SAID}|where (we are|things stand)))?"
    "( back| here| again| so far)?( for (the record|visibility|everyone|the room|clarity))?"
)
_SUMMARY = (
    "(a |as a )?(quick |short |brief |friendly |current |overall )?"
    "(summary|recap|reminder|note|status( update| summary| recap)?|update|tl;?dr|heads[- ]up|takeaways?|bottom line)"
    "( so far| of the (above|thread)| (for |to )?(all|everyone|team|the room))?"
    "|where (we are|things stand)|state of play|my understanding is|worth (repeating|noting|remembering)|to be clear"
    "|put (differently|simply|another way)|long story short|basically|essentially|again|remember|so"
)
_AGREEMENT = (
    r"(i |we )?(fully |totally |completely )?(agreed?|concur)( with (@\S+|you|this|that|the above))?"
    "( here| completely| on (this|that|(all|both) (counts|points)))?"
    r"|\+1( to (this|that|@\S+))?|(that's |that is |you're |you are |@\S+ is )?(exactly )?(right|correct|true)"
    "|exactly|precisely|indeed|absolutely|definitely|totally|confirmed|seconded|yes|yep|yeah|yup|sure|good|100 %"
    "|noted|got it|understood|acknowledged|fair enough|all right|spot on|same page|that's it|that tracks"
    r"|(good|great|nice|fair) (point|catch|call|find|news|summary|analysis)( @\S+)?|(thanks|thank you) @\S+"
    "|(good|great|glad|nice|happy) to (see|hear|know)|(that )?sounds right|couldn't agree more|well (said|put|spotted)"
    r"|no (objections?|disagreement)( here| from me)?|i'm with (you|@\S+)( on (this|that))?"
    r"|@\S+( ,)? (right|yes|yep|yeah|exactly|got it|thanks|understood|makes sense|good (catch|point|call))"
)

OPENING = re.compile(f"(just )?({_REFERENCE}|{_RESTATING}|{_SUMMARY}|{_AGREEMENT})")
OPENING_WORDS = {",", ";", "so", "and", "also", "fyi", "basically", "yep", "yeah", "ok", "okay", "+1"}  # need no pause
CLOSING = re.compile(f"{_REFERENCE}|agreed|indeed|got it|noted|understood|makes sense|thanks( all)?")
