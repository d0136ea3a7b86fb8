"""The names of months and time zones, in lower case and without accents."""

# English, German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages, Polish, Romanian,
# Turkish and Russian. Czech and Croatian are left out: they give the same names to different months.
_MONTHS = (
    "jan january januar janner janv janvier ene enero gen gennaio janeiro januari tammikuuta"
    " sty stycznia ian ianuarie oca ocak янв января январь",
    "feb february februar fev fevr fevrier febrero febbraio fevereiro februari helmikuuta"
    " lut lutego februarie sub subat фев февраля февраль",
    "mar march marz maerz mrz mars marzo marco mrt maart marts maaliskuuta marca martie mart мар марта март",
    "apr april avr avril abr abril aprile huhtikuuta kwi kwietnia aprilie nis nisan апр апреля апрель",
    "may mai mayo mag maggio maio mei maj toukokuuta maja mayis mayıs мая маи",
    "jun june juni juin junio giu giugno junho kesakuuta cze czerwca iun iunie haz haziran июн июня июнь",
    "jul july juli juil juill juillet julio lug luglio julho heinakuuta lip lipca iul iulie tem temmuz июл июля июль",
    "aug august aou aout ago agosto augustus augusti elokuuta sie sierpnia agu agustos авг августа август",
    "sep sept september septembre septiembre setiembre set settembre setembro syyskuuta"
    " wrz wrzesnia septembrie eyl eylul сен сент сентября сентябрь",
    "oct october okt oktober octobre octubre ott ottobre out outubro lokakuuta"
    " paz pazdziernika octombrie eki ekim окт октября октябрь",
    "nov november novembre noviembre novembro marraskuuta"
    " lis listopada noiembrie kas kasim kasım ноя нояб ноября ноябрь",
    "dec december dez dezember decembre dic diciembre dicembre dezembro des desember joulukuuta"
    " gru grudnia decembrie ara aralik aralık дек декабря декабрь",
)
MONTHS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}

# A name in wide use for two zones (IST, AST, GST) is left out, and so reads as unknown.
# CST and its neighbours are American because RFC 822 says so. BST is British, as that is its commonest use.
_HOURS_EAST = {
    -10: "hst",
    -9: "akst hdt",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt",
    -4: "edt",
    -3.5: "nst",
    -3: "adt art brt",
    -2.5: "ndt",
    -2: "brst",
    0: "z ut utc gmt wet",
    1: "bst cet met mez wat west",
    2: "cat cest eet mest mesz sast",
    3: "eat eest idt msk trt",
    3.5: "irst",
    4: "msd",
    5: "pkt",
    5.75: "npt",
    7: "ict wib",
    8: "awst hkt myt pht sgt wita",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
ZONES = {name: int(hours * 60) for hours, names in _HOURS_EAST.items() for name in names.split()}
"""Minutes east of UTC."""
