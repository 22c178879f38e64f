<INDIVIDUAL>
<ID>allotment</ID>
<WRITING>
	<TITLE> Leeks finally in </TITLE>
	<DATE> 2021-05-03 09:00:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Took the whole of Saturday but the bed by the shed is done. Knees are complaining, I am not. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-07 14:17:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Copper tape did nothing for my slugs. Going out with a torch at ten did. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-11 19:34:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Things are good here, thanks for asking. Sleeping well, busy in the nice way, and the grandchildren are coming for half term. </TEXT>
</WRITING>
<WRITING>
	<TITLE> Glut </TITLE>
	<DATE> 2021-05-15 10:51:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Anyone have a courgette recipe that isn't soup or cake? The neighbours have started hiding from me. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-19 15:08:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> I get a bit anxious before the committee meetings, but it's gone by the time the kettle's on. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-23 20:25:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Joined the walking group in spring and it's the best thing I've done in years. Really looking forward to the coast path in June. </TEXT>
</WRITING>
</INDIVIDUAL>
