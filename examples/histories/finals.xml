<INDIVIDUAL>
<ID>finals</ID>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-04 10:11:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Is the library open past midnight during exams, or was that only last year? </TEXT>
</WRITING>
<WRITING>
	<TITLE> Wobbling a bit </TITLE>
	<DATE> 2021-05-08 15:28:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> I've been more tired than usual and some days I can't settle to anything. Still getting to lectures, still seeing people, just a bit low and worried about results. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-12 20:45:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> takes me an hour longer to get to sleep lately, brain keeps going over the stuff i haven't revised </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-16 11:02:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Snapped at my flatmate over a saucepan and felt bad all evening. Not like me. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-20 16:19:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Five-a-side was a laugh, though I didn't enjoy it quite as much as I normally do. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-24 21:36:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> [removed] </TEXT>
</WRITING>
</INDIVIDUAL>
