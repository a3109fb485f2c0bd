/** English forms that a stemmer cannot join: a question says "did she buy", and the answer "bought". */
export const BASE_FORMS: ReadonlyMap<string, string> = new Map(
  [
    "become became,begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child children",
    "choose chose chosen,come came,draw drew drawn,drink drank drunk,drive drove driven,eat ate eaten,fall fell fallen",
    "feed fed,feel felt,fight fought,find found,fly flew flown,foot feet,forget forgot forgotten,freeze froze frozen",
    "get got gotten,give gave given,go went gone goes,grow grew grown,hang hung,hear heard,hide hid hidden,hold held",
    "keep kept,know knew known,lead led,learn learnt,leave left,lend lent,lose lost,make made,man men,mean meant,meet met",
    "mouse mice,pay paid,ride rode ridden,run ran,say said,see saw seen,seek sought,sell sold,send sent,shoot shot",
    "show shown,sing sang sung,sit sat,sleep slept,speak spoke spoken,spend spent,stand stood,steal stole stolen",
    "swim swam swum,take took taken,teach taught,tell told,think thought,throw threw thrown,tooth teeth",
    "understand understood,wake woke woken,wear wore worn,wife wives,win won,woman women,write wrote written",
  ]
    .flatMap((line) => line.split(","))
    .flatMap((group) => {
      const [base = "", ...forms] = group.split(" ");
      return forms.map((form): [string, string] => [form, base]);
    }),
);
