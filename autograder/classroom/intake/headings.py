"""What the headings of a roster, or of a list of times, stand for."""

import unicodedata

from autograder.classroom.lms import moodle

# Each field's headings, without case, accents, spaces or punctuation.
_HEADINGS = {
    "id": "id studentid studentnumber studentno userid matrikelnummer 学号",
    "first_name": "firstname first givenname forename vorname prenom",
    "last_name": "lastname last surname familyname nachname nom apellidos",
    "name": "name student studentname fullname sortablename 姓名",
    "email": "email emailaddress mail emailadresse 邮箱",
    "canvas_id": "canvasid canvasuserid lmsuserid",
    "sis_user_id": "sisuserid sisid",
    "sis_login_id": "sisloginid loginid",
    "section": "section",
    "id_number": "idnumber idnummer",
    "username": "username login netid",
    "time": "time timestamp submittedat submitted submissiontime handedin",
}


def _bare(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading.lower())))


_FIELDS = {_bare(heading): field for field, known in moodle.HEADINGS.items() for heading in known}
_FIELDS |= {_bare(one): field for field, known in _HEADINGS.items() for one in known.split()}


def field_of(heading: str) -> str | None:
    """A field of `Person`, or `name`, `group`, `status` or `time`."""
    return _FIELDS.get(_bare(heading))
