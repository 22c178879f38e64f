<INDIVIDUAL>
<ID>empty_flat</ID>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-06 12:33:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Haven't been outside in nine days. I can't get out of bed until it's dark again and even a shower is beyond me. </TEXT>
</WRITING>
<WRITING>
	<TITLE> I don't know what to do </TITLE>
	<DATE> 2021-05-10 17:50:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> I'm so unhappy all the time that it hurts. I cry every day, I've stopped eating, and I can't imagine any of it getting better. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-14 22:07:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Everyone would be right to give up on me. I've ruined every good thing I had and I can't stand who I am. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-18 13:24:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Does anyone know if you can renew a sick note over the phone? I can't face the surgery. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-22 18:41:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Nothing gets through any more. Music, my niece, food, it's all the same grey nothing. </TEXT>
</WRITING>
</INDIVIDUAL>
